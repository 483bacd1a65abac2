// Delimited text with a user, an item and a rating on each line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "longgrain/base/controls.hpp"

namespace longgrain::io {

/// The form of a text of ratings. Columns are numbered from 0.
struct RatingsFormat {
  std::string delimiter = ",";  ///< Such as "::". " " stands for any run of blanks.
  char decimal = '.';
  int width = 3;  ///< The cells in a row. Any beyond must be empty.
  int user_column = 0;
  int item_column = 1;
  int rating_column = 2;
  std::optional<int> time_column;
  std::int64_t first_line = 1;  ///< Those above are passed over.
  std::string rating_heading;   ///< A row that has this for its rating is a repeated header.
};

/// The ratings of a text, with their ids. Users and items are numbered as they first appear.
struct RatingsData {
  std::vector<std::string> user_ids, item_ids;
  std::vector<std::int32_t> user, item;
  std::vector<double> value;
  /// Empty with no time column. A number stays as it is, an ISO 8601 date becomes seconds since
  /// 1970, and anything else is NaN.
  std::vector<double> time;
};

/// Reads ratings from a text whose form is known. `text` is UTF-8, with lines that end in LF. Cells
/// may be quoted as in CSV, and lose the blanks around them. A fault throws std::invalid_argument,
/// whose message begins "line N: ".
[[nodiscard]] RatingsData parse_ratings(std::string_view text, const RatingsFormat& format,
                                        const Controls& controls = {});

/// What stands for several ratings of one item by one user.
enum class Repeats : std::uint8_t {
  kLast,  ///< The latest by time, or else the last listed.
  kMean,
};

/// Leaves one rating for each pair of user and item, and returns how many it removed.
std::int64_t merge_repeats(RatingsData& data, Repeats rule, const Controls& controls = {});

}  // namespace longgrain::io
