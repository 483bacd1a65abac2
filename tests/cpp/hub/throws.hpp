#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

namespace longgrain::hub {

template <class Error>
std::string complaint_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace longgrain::hub

#define EXPECT_SAYS(text, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text)
#define EXPECT_FAILS(expression, Error, words) \
  EXPECT_SAYS(::longgrain::hub::complaint_of<Error>([&] { (void)(expression); }), words)
