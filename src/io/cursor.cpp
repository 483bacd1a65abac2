#include "io/cursor.hpp"

#include <algorithm>

namespace longgrain::io {
namespace {

// For a number that is out of range: whether it is too near zero, rather than too far from it.
bool is_tiny(std::string_view number) {
  const std::size_t mark = std::min(number.find_first_of("eE"), number.size());
  const std::string_view digits = number.substr(0, mark);
  const auto point = static_cast<double>(std::min(digits.find('.'), mark));
  const auto first = static_cast<double>(digits.find_first_of("123456789"));
  double exponent = 0;
  for (const char c : number.substr(mark)) {
    if (is_digit(c)) exponent = (10 * exponent) + (c - '0');
  }
  if (number.find('-', mark) != std::string_view::npos) exponent = -exponent;
  return point - first + exponent < 0;
}

// Returns no error for a number that rounds to zero.
std::errc parse(std::string_view word, double& number) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string plain(word);
  std::ranges::replace_if(plain, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  const char* end = plain.data() + plain.size();
  const auto [last, error] = std::from_chars(plain.data(), end, number);
  if (last != end) return std::errc::invalid_argument;
  if (error != std::errc::result_out_of_range || !is_tiny(plain)) return error;
  number = plain.starts_with('-') ? -0.0 : 0.0;
  return {};
}

}  // namespace

std::optional<double> Cursor::parse_rare_number(std::string_view word) {
  double number = 0;
  if (parse(word, number) != std::errc()) return std::nullopt;
  return number;
}

std::string quote(std::string_view word) {
  constexpr std::size_t kLongest = 40;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string shown = "'";
  for (const char c : word.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      shown += c;
    } else {
      shown += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  return shown + (word.size() > kLongest ? "...'" : "'");
}

std::string why_not_a_number(std::string_view word) {
  double number = 0;
  if (parse(word, number) == std::errc::result_out_of_range) {
    return quote(word) + " is beyond the largest 64-bit float, 1.8e308";
  }
  if (word.find(',') != std::string_view::npos) {
    return quote(word) + " has a comma, but blanks must divide numbers, and decimals take a point";
  }
  return quote(word) + " is not a number";
}

}  // namespace longgrain::io
