#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.hpp"
#include "base/text.hpp"

namespace longgrain::io {

// Splits delimited text into rows of cells. A quoted cell may hold delimiters, doubled quotation
// marks and line ends.
class CellRows {
 public:
  // The delimiter " " stands for any run of blanks.
  CellRows(std::string_view text, std::string_view delimiter)
      : at_(text.data()), end_(at_ + text.size()), delimiter_(delimiter) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  [[nodiscard]] Index next_line() const { return lines_ + 1; }

  void skip_line();

  // At least one cell. They last until the next call.
  std::span<const std::string_view> take_row();

  // Throws std::invalid_argument, naming the line on which the latest row began.
  template <class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    reject("line ", row_line_, ": ", parts...);
  }

 private:
  [[nodiscard]] bool at_line_end() const { return at_ == end_ || *at_ == '\n'; }
  [[nodiscard]] bool at_delimiter() const;
  [[nodiscard]] bool is_padding(char c) const;
  void skip_padding();
  std::string_view take_plain();
  std::string_view take_quoted();

  const char* at_;
  const char* end_;
  std::string_view delimiter_;
  bool by_blanks_ = delimiter_ == " ";
  Index lines_ = 0;
  Index row_line_ = 0;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace longgrain::io
