#include "io/cell_rows.hpp"

#include <algorithm>

namespace longgrain::io {

void CellRows::skip_line() {
  at_ = std::find(at_, end_, '\n');
  if (!done()) ++at_;
  ++lines_;
}

inline bool CellRows::at_delimiter() const {
  if (*at_ == delimiter_[0]) {
    if (delimiter_.size() == 2) return at_ + 1 < end_ && at_[1] == delimiter_[1];
    return delimiter_.size() == 1 || rest().starts_with(delimiter_);
  }
  return by_blanks_ && *at_ == '\t';
}

inline bool CellRows::is_padding(char c) const {
  return c == ' ' || (c == '\t' && delimiter_[0] != '\t');
}

inline void CellRows::skip_padding() {
  while (!done() && is_padding(*at_)) ++at_;
}

inline std::string_view CellRows::take_plain() {
  const char* first = at_;
  const char mark = delimiter_[0];
  for (;; ++at_) {
    at_ = std::find_if(at_, end_, [mark](char c) { return c == mark || c <= '\n'; });
    if (at_line_end() || at_delimiter()) break;
  }
  const char* last = at_;
  while (last > first && is_padding(last[-1])) --last;
  return {first, last};
}

std::string_view CellRows::take_quoted() {
  const char* opening = at_;
  std::string& cell = unquoted_.emplace_back();
  for (;; cell += '"') {
    const char* first = at_ + 1;
    at_ = std::find(first, end_, '"');
    if (done()) fail("a quotation mark opens here and never closes");
    cell.append(first, at_++);
    if (done() || *at_ != '"') break;
  }
  const auto line_ends = std::ranges::count(cell, '\n');
  if (!by_blanks_) skip_padding();
  if (!at_line_end() && !at_delimiter()) {  // Such as: "Crocodile" Dundee
    if (line_ends > 0) fail("a quotation mark opens here and takes in the rows below");
    at_ = opening;
    return take_plain();
  }
  lines_ += line_ends;
  cell.erase(cell.find_last_not_of(" \t") + 1);
  return cell.erase(0, cell.find_first_not_of(" \t"));
}

std::span<const std::string_view> CellRows::take_row() {
  row_line_ = next_line();
  cells_.clear();
  if (!unquoted_.empty()) unquoted_.clear();
  while (true) {
    skip_padding();
    const std::string_view cell = !done() && *at_ == '"' ? take_quoted() : take_plain();
    cells_.emplace_back(cell.data(), cell.size());
    if (at_line_end()) break;
    at_ += delimiter_.size();
  }
  if (!done()) ++at_;
  ++lines_;
  return cells_;
}

}  // namespace longgrain::io
