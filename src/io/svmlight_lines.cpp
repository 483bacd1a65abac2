#include "io/svmlight_lines.hpp"

#include <cmath>

#include "io/cursor.hpp"
#include "io/rows.hpp"

namespace longgrain::io {
namespace {

constexpr auto kNowhere = std::string_view::npos;

[[noreturn]] void fail_label(Cursor cursor) {
  const std::string_view word = cursor.word();
  if (word.starts_with('%')) {
    cursor.fail(quote(word), " is no label; this may be a Matrix Market file, not svmlight");
  }
  if (word.find(':') != kNowhere)
    cursor.fail("the line starts with ", quote(word), ", not a label");
  if (word.find_first_of(",;") != kNowhere) {
    cursor.fail(quote(word), " is not one label; a line must read 'label index:value ...', so a ",
                "table with commas, or a list of labels, cannot be read as svmlight");
  }
  if (Cursor::parse_rare_number(word)) cursor.fail("the label ", quote(word), " is not finite");
  cursor.fail("the label ", why_not_a_number(word));
}

[[noreturn]] void fail_pair(Cursor cursor) {
  const std::string_view word = cursor.word();
  const std::size_t colon = word.find(':');
  if (colon == kNowhere) cursor.fail(quote(word), " is not of the form index:value");
  const std::string_view index = word.substr(0, colon);
  const std::string_view value = word.substr(colon + 1);
  if (index == "qid") cursor.fail(quote(word), " must come once, straight after the label");
  if (index.empty() || !std::ranges::all_of(index, is_digit)) {
    cursor.fail("the index in ", quote(word), " must be a whole number, at least 0");
  }
  if (Index key = 0; !cursor.take_key(key)) {
    cursor.fail("the index ", quote(index), " is above the limit of 2^63 - 2");
  }
  if (value.empty()) cursor.fail(quote(word), " has no value");
  if (Cursor::parse_rare_number(value)) cursor.fail("the value in ", quote(word), " is not finite");
  cursor.fail("at index ", quote(index), ", ", why_not_a_number(value));
}

Index take_query(Cursor& cursor) {
  const std::string_view word = cursor.take_word();
  const char* end = word.data() + word.size();
  Index query = 0;
  const auto [last, error] = std::from_chars(word.data() + word.find(':') + 1, end, query);
  if (error != std::errc() || last != end) {
    cursor.fail(quote(word), " must give a whole number that fits in 64 bits");
  }
  return query;
}

// Returns whether the indices rose all the way.
bool take_pairs(Cursor& cursor, SvmlightLines& lines) {
  bool rising = true;
  for (Index previous = -1; cursor.find_word();) {
    const Cursor start = cursor;
    Index index = 0;
    double value = 0;
    if (!cursor.take_key(index) || !cursor.take_number(value) || !std::isfinite(value)) {
      fail_pair(start);
    }
    rising &= index > previous;
    previous = index;
    lines.index.push_back(index);
    lines.value.push_back(value);
  }
  return rising;
}

}  // namespace

Index SvmlightLines::parse(std::string_view text, bool allows_zero) {
  bytes = std::ssize(text);
  for (auto* numbers : {&label, &value}) numbers->clear();
  for (auto* numbers : {&query, &row_end, &index}) numbers->clear();
  least_index = std::numeric_limits<Index>::max();
  most_index = -1;
  RowSorter sorter;
  Cursor cursor(text, '#');
  for (; cursor.find_content(); cursor.finish_line()) {
    const Cursor start = cursor;
    double number = 0;
    if (!cursor.take_number(number) || !std::isfinite(number)) fail_label(start);
    if (cursor.find_word() && cursor.rest().starts_with("qid:")) {
      query.resize(label.size());
      query.push_back(take_query(cursor));
    }
    label.push_back(number);
    const std::size_t first = index.size();
    const bool rising = take_pairs(cursor, *this);
    row_end.push_back(std::ssize(index));
    const std::span row = std::span(index).subspan(first);
    if (row.empty()) continue;
    if (!rising) {
      sorter.sort(row, std::span(value).subspan(first));
      const auto repeat = std::ranges::adjacent_find(row);
      if (repeat != row.end()) cursor.fail("index ", *repeat, " appears twice");
    }
    if (row.front() == 0 && !allows_zero) {
      cursor.fail("this has index 0, but the indices were to count from 1");
    }
    least_index = std::min(least_index, row.front());
    most_index = std::max(most_index, row.back());
  }
  return cursor.lines();
}

}  // namespace longgrain::io
