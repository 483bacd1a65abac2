#include "io/timestamp.hpp"

#include <charconv>
#include <chrono>
#include <string_view>

namespace longgrain::io {
namespace {

bool take_mark(std::string_view& text, std::string_view marks) {
  const bool found = !text.empty() && marks.find(text[0]) != std::string_view::npos;
  if (found) text.remove_prefix(1);
  return found;
}

bool take_digits(std::string_view& text, std::size_t count, unsigned& number) {
  const char* first = text.data();
  if (text.size() < count || std::from_chars(first, first + count, number).ptr != first + count) {
    return false;
  }
  text.remove_prefix(count);
  return true;
}

// "09:30", "0930" or "09", in seconds.
std::optional<double> take_hours_and_minutes(std::string_view& text) {
  unsigned hours = 0;
  unsigned minutes = 0;
  if (!take_digits(text, 2, hours)) return std::nullopt;
  take_mark(text, ":");
  take_digits(text, 2, minutes);
  return (3600.0 * hours) + (60.0 * minutes);
}

std::optional<double> parse_time_of_day(std::string_view text) {
  const std::optional<double> clock = take_hours_and_minutes(text);
  if (!clock) return std::nullopt;
  double seconds = 0;
  if (take_mark(text, ":")) {
    const char* first = text.data();
    text.remove_prefix(std::from_chars(first, first + text.size(), seconds).ptr - first);
  }
  take_mark(text, " ");
  if (text.empty() || text == "Z" || text == "UTC") return *clock + seconds;
  const double sign = text[0] == '-' ? -1 : 1;
  if (!take_mark(text, "+-")) return std::nullopt;
  const std::optional<double> zone = take_hours_and_minutes(text);
  if (!zone || !text.empty()) return std::nullopt;
  return *clock + seconds - (sign * *zone);
}

}  // namespace

std::optional<double> parse_timestamp(std::string_view text) {
  unsigned year = 0;
  unsigned month = 0;
  unsigned day = 0;
  if (!take_digits(text, 4, year) || !take_mark(text, "-/") || !take_digits(text, 2, month) ||
      !take_mark(text, "-/") || !take_digits(text, 2, day)) {
    return std::nullopt;
  }
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year)),
                                         std::chrono::month(month), std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  const std::chrono::duration<double> midnight = std::chrono::sys_days(date).time_since_epoch();
  if (text.empty()) return midnight.count();
  if (!take_mark(text, "T ")) return std::nullopt;
  const std::optional<double> time = parse_time_of_day(text);
  return time ? std::optional(midnight.count() + *time) : std::nullopt;
}

}  // namespace longgrain::io
