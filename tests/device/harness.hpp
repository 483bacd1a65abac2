// Just enough of a test framework, since machines with a GPU may have no GoogleTest.
#pragma once

#include <cmath>
#include <exception>
#include <source_location>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace longgrain::testing {

bool add_test(const char* name, void (*body)()) noexcept;

// Ends the test.
[[noreturn]] void fail(const std::string& message,
                       std::source_location site = std::source_location::current());

// Each executable defines these two, for the back end that it tests.
void before_test();
void after_test();

template <class Error, class Action>
void check_throws(const Action& action, std::string_view part,
                  std::source_location site = std::source_location::current()) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return;
    fail(concat("the message lacks '", part, "': ", error.what()), site);
  }
  fail("nothing was thrown", site);
}

void check(bool holds, const char* text,
           std::source_location site = std::source_location::current());
void check_near(double actual, double expected, double tolerance, const char* text,
                std::source_location site = std::source_location::current());

}  // namespace longgrain::testing

#define DEVICE_TEST(name)                                                     \
  void test_##name();                                                         \
  const bool added_##name = longgrain::testing::add_test(#name, test_##name); \
  void test_##name()

#define CHECK(...) longgrain::testing::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

// Equal infinities are near, and a NaN is near nothing.
#define CHECK_NEAR(actual, expected, tolerance) \
  longgrain::testing::check_near(actual, expected, tolerance, #actual)

#define CHECK_THROWS(expression, Error, message_part) \
  longgrain::testing::check_throws<Error>([&] { static_cast<void>(expression); }, message_part)
