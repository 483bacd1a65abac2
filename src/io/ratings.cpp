#include "longgrain/io/ratings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/monitor.hpp"
#include "base/resources.hpp"
#include "io/cell_rows.hpp"
#include "io/cursor.hpp"
#include "io/id_table.hpp"
#include "io/timestamp.hpp"

namespace longgrain::io {
namespace {

using Cells = std::span<const std::string_view>;

void check_format(const RatingsFormat& format) {
  if (format.delimiter.empty() || format.delimiter.find_first_of("\"\n") != std::string::npos) {
    reject("the delimiter must not be empty, a quotation mark or a line end");
  }
  if (format.decimal != '.' && format.decimal != ',') reject("the decimal mark must be . or ,");
  for (const int column : {format.user_column, format.item_column, format.rating_column,
                           format.time_column.value_or(0)}) {
    if (column < 0 || column >= format.width) {
      reject("column ", column, " is wanted, but a row has ", format.width, ", numbered from 0");
    }
  }
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  if (decimal == ',') {
    if (cell.find('.') != std::string_view::npos) return std::nullopt;
    std::string pointed(cell);
    std::ranges::replace(pointed, ',', '.');
    return parse_number(pointed, '.');
  }
  if (cell.empty()) return std::nullopt;
  const char* first = cell.data();
  const char* end = first + cell.size();
  std::int64_t whole = 0;  // Several times quicker, and most cells are.
  if (const auto [last, error] = std::from_chars(first, end, whole);
      last == end && error == std::errc()) {
    return static_cast<double>(whole);
  }
  double number = 0;
  const auto [last, error] = std::from_chars(first, end, number);
  return last == end && error == std::errc() ? number : Cursor::parse_rare_number(cell);
}

bool has_comment_mark(std::string_view text) {
  return text.starts_with('#') || text.starts_with('%');
}

class Parser {
 public:
  Parser(std::string_view text, const RatingsFormat& format)
      : format_(&format), rows_(text, format.delimiter) {
    const auto lines = std::ranges::count(text, '\n') + 1;
    require_memory(32 * static_cast<double>(lines), "reading the ratings", "use part of the file");
    data_.user.reserve(lines);
    data_.item.reserve(lines);
    data_.value.reserve(lines);
    if (format.time_column) data_.time.reserve(lines);
  }

  RatingsData parse(Monitor& monitor) && {
    for (Index row = 0; !rows_.done(); ++row) {
      monitor.poll_every(65536, row);
      const std::string_view rest = rows_.rest();
      // An id may begin with #, but not with # and a blank.
      const bool is_comment = has_comment_mark(rest) && rest.substr(1).starts_with(' ');
      if (is_comment || rows_.next_line() < format_->first_line) {
        rows_.skip_line();
      } else {
        add(rows_.take_row());
      }
    }
    data_.user_ids = std::move(users_).take_ids();
    data_.item_ids = std::move(items_).take_ids();
    return std::move(data_);
  }

 private:
  static std::string_view cell(Cells cells, int column) {
    return column < std::ssize(cells) ? cells[column] : std::string_view();
  }

  static bool are_empty(Cells cells) {
    return std::ranges::all_of(cells, &std::string_view::empty);
  }

  void add(Cells cells) {
    const std::string_view user = cell(cells, format_->user_column);
    const std::string_view item = cell(cells, format_->item_column);
    const auto rating = parse_number(cell(cells, format_->rating_column), format_->decimal);
    const bool too_wide =
        std::ssize(cells) > format_->width && !are_empty(cells.subspan(format_->width));
    if (user.empty() || item.empty() || !rating || !std::isfinite(*rating) || too_wide) {
      if (!is_aside(cells)) explain_fault(cells, too_wide);
      return;
    }
    data_.user.push_back(number(users_, user));
    data_.item.push_back(number(items_, item));
    data_.value.push_back(*rating);
    if (format_->time_column) data_.time.push_back(time(cell(cells, *format_->time_column)));
  }

  std::int32_t number(IdTable& table, std::string_view id) const {
    if (table.size() == std::numeric_limits<std::int32_t>::max()) {
      rows_.fail("there may be at most ", table.size(), " users, and as many items");
    }
    return table.number_of(id);
  }

  [[nodiscard]] double time(std::string_view text) const {
    std::optional<double> seconds = parse_timestamp(text);
    if (!seconds) seconds = parse_number(text, format_->decimal);
    return seconds.value_or(std::numeric_limits<double>::quiet_NaN());
  }

  // Whether a row that holds no rating is blank, a comment, a Markdown fence or the header again.
  [[nodiscard]] bool is_aside(Cells cells) const {
    const std::string_view heading = format_->rating_heading;
    return are_empty(cells) || cells[0].starts_with("```") ||
           (has_comment_mark(cells[0]) && std::ssize(cells) != format_->width) ||
           (!heading.empty() && cell(cells, format_->rating_column) == heading);
  }

  [[noreturn]] void explain_fault(Cells cells, bool too_wide) const {
    const int last = std::max({format_->user_column, format_->item_column, format_->rating_column});
    if (too_wide || std::ssize(cells) <= last) {
      rows_.fail("this row has ", cells.size(), cells.size() == 1 ? " cell" : " cells",
                 ", but the others have ", format_->width);
    }
    if (cells[format_->user_column].empty()) rows_.fail("the user is missing");
    if (cells[format_->item_column].empty()) rows_.fail("the item is missing");
    const std::string_view rating = cells[format_->rating_column];
    if (rating.empty()) rows_.fail("the rating is missing");
    const char other = format_->decimal == '.' ? ',' : '.';
    if (rating.find(other) != std::string_view::npos && parse_number(rating, other)) {
      rows_.fail("the rating ", quote(rating), " does not have '", format_->decimal,
                 "' as its decimal mark; name the mark with --decimal");
    }
    rows_.fail("the rating ", quote(rating), " is not a finite number");
  }

  const RatingsFormat* format_;
  CellRows rows_;
  IdTable users_, items_;
  RatingsData data_;
};

}  // namespace

RatingsData parse_ratings(std::string_view text, const RatingsFormat& format,
                          const Controls& controls) {
  check_format(format);
  Monitor monitor(controls);
  return Parser(text, format).parse(monitor);
}

}  // namespace longgrain::io
