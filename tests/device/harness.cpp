// Runs the tests whose names contain one of the arguments, or all of them. A test whose name begins
// with fatal_ is meant to end the process, and runs only if it is named in full.
#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <span>
#include <vector>

namespace longgrain::testing {
namespace {

struct Test {
  std::string_view name;
  void (*body)();
};

// Not a std::exception, so that no CHECK_THROWS can mistake it for one.
struct Failure {
  std::string message;
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

bool passes(const Test& test) {
  const auto start = std::chrono::steady_clock::now();
  std::cout << test.name << ": " << std::flush;
  try {
    before_test();
    test.body();
    after_test();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::cout << "ok, " << std::lround(time.count()) << " ms\n";
    return true;
  } catch (const Failure& failure) {
    std::cout << "FAILED at " << failure.message << '\n';
  } catch (const std::exception& error) {
    std::cout << "FAILED with an exception: " << error.what() << '\n';
  }
  return false;
}

bool all_pass(std::span<char*> filters) {
  int run = 0;
  int passed = 0;
  for (const Test& test : tests()) {
    const bool fatal = test.name.starts_with("fatal_");
    const auto matches = [&](const char* part) {
      return fatal ? test.name == part : test.name.find(part) != std::string_view::npos;
    };
    if ((fatal || !filters.empty()) && std::ranges::none_of(filters, matches)) continue;
    ++run;
    passed += passes(test) ? 1 : 0;
  }
  std::cout << passed << " of " << run << " tests passed\n";
  return run > 0 && passed == run;
}

}  // namespace

bool add_test(const char* name, void (*body)()) noexcept {
  tests().push_back({name, body});
  return true;
}

void fail(const std::string& message, std::source_location site) {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass)
  throw Failure{concat(site.file_name(), ":", site.line(), ": ", message)};
}

void check(bool holds, const char* text, std::source_location site) {
  if (!holds) fail(text, site);
}

void check_near(double actual, double expected, double tolerance, const char* text,
                std::source_location site) {
  if (actual == expected || std::abs(actual - expected) <= tolerance) return;
  fail(concat(text, " is ", actual, ", not within ", tolerance, " of ", expected), site);
}

}  // namespace longgrain::testing

int main(int count, char** arguments) {
  return longgrain::testing::all_pass(std::span(arguments, count).subspan(1)) ? 0 : 1;
}
