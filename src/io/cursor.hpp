// Words, numbers and line ends.
#pragma once

#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/index.hpp"
#include "base/text.hpp"

namespace longgrain::io {

// A fault in a piece of text, which does not know where in the file it lies.
struct LineError : std::runtime_error {
  LineError(Index lines_before, const std::string& cause)
      : std::runtime_error(cause), line(lines_before) {}
  Index line;
};

// The word in quotation marks, cut short and in printable ASCII.
std::string quote(std::string_view word);

// Says why a word is no number: "'1,5' has a comma, but ...".
std::string why_not_a_number(std::string_view word);

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Walks over whole lines. The text must end with a line end, which stops every scan, so that none
// needs to check its bounds.
class Cursor {
 public:
  Cursor(std::string_view text, char comment_mark)
      : at_(text.data()), end_(text.data() + text.size()), comment_mark_(comment_mark) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] Index lines() const { return lines_; }  // That lie wholly behind.
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  [[nodiscard]] char peek() const { return *at_; }

  // Moves to the first word of a line that has one. Returns false at the end of the text.
  bool find_content() {
    for (; !done(); finish_line()) {
      skip_byte_order_mark();
      if (find_word()) return true;
    }
    return false;
  }

  // Moves to the next word of this line. Returns false if there is none.
  bool find_word() {
    while (is_blank(*at_)) ++at_;
    return !is_line_end(*at_) && *at_ != comment_mark_;
  }

  void finish_line() {
    while (!is_line_end(*at_)) ++at_;
    const bool is_return = *at_++ == '\r';
    if (is_return && !done() && *at_ == '\n') ++at_;
    ++lines_;
  }

  [[nodiscard]] std::string_view word() const {
    const char* last = at_;
    while (!ends_word(last)) ++last;
    return {at_, last};
  }

  std::string_view take_word() {
    const std::string_view taken = word();
    at_ += taken.size();
    return taken;
  }

  // Each of the next three moves on only if it succeeds.

  // Digits followed by a colon, which is passed too. The number is below 2^63 - 1.
  bool take_key(Index& key) {
    const char* last = scan_digits(key);
    if (last == nullptr || *last != ':') return false;
    at_ = last + 1;
    return true;
  }

  // A word of digits, likewise.
  bool take_count(Index& count) {
    const char* last = scan_digits(count);
    if (last == nullptr || !ends_word(last)) return false;
    at_ = last;
    return true;
  }

  // A word that is a number, correctly rounded. It may be "nan" or "inf", but may not overflow.
  bool take_number(double& number) {
    if (is_digit(at_[0]) && ends_word(at_ + 1)) {  // Many files hold little else.
      number = *at_++ - '0';
      return true;
    }
    const auto [last, error] = std::from_chars(at_, end_, number);
    if (error == std::errc() && ends_word(last)) {
      at_ = last;
      return true;
    }
    const std::optional<double> parsed = parse_rare_number(word());
    if (!parsed) return false;
    number = *parsed;
    take_word();
    return true;
  }

  template <class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    throw LineError(lines_, concat(parts...));
  }

  // "+2", Fortran's "1.5D+02", and numbers that round to zero.
  static std::optional<double> parse_rare_number(std::string_view word);

 private:
  // DOS ended a file with 0x1a.
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\x1a'; }

  // A comment may touch the word before it, but "5%" and old Windows' "1.#INF" are not 5 and 1.
  [[nodiscard]] bool ends_word(const char* at) const {
    if (is_blank(*at) || is_line_end(*at)) return true;
    return *at == '#' && comment_mark_ == '#' && at[-1] != '.';
  }

  // On any line, since files get joined.
  void skip_byte_order_mark() {
    if (at_[0] == '\xef' && at_[1] == '\xbb' && at_[2] == '\xbf') at_ += 3;
  }

  const char* scan_digits(Index& number) const {
    constexpr int kSafeDigits = 18;
    const char* last = at_;
    std::uint64_t sum = 0;
    for (; is_digit(*last); ++last) sum = (10 * sum) + (*last - '0');
    if (last == at_) return nullptr;
    number = static_cast<Index>(sum);
    if (last - at_ <= kSafeDigits) return last;
    const bool fits = std::from_chars(at_, last, number).ec == std::errc();
    return fits && number < std::numeric_limits<Index>::max() ? last : nullptr;
  }

  const char* at_;
  const char* end_;
  Index lines_ = 0;
  char comment_mark_;
};

}  // namespace longgrain::io
