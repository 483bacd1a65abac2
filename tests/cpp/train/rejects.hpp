#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace longgrain::train {

template <class Call>
void expect_rejection(const Call& call, const std::string& words) {
  try {
    call();
    ADD_FAILURE() << "nothing was thrown for: " << words;
  } catch (const std::invalid_argument& error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error.what());
  }
}

}  // namespace longgrain::train

#define EXPECT_REJECTS(expression, words) \
  ::longgrain::train::expect_rejection([&] { (void)(expression); }, words)
