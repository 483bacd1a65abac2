#include "machine/bursts.hpp"

#include <gtest/gtest.h>

namespace longgrain::machine {
namespace {

// Each transfer takes 8 seconds at its link's own rate.
TEST(SteadySeconds, CancelsABurstOrALatency) {
  EXPECT_EQ(steady_seconds(8, 4), 8);
  EXPECT_EQ(steady_seconds(8 - 1.5, 4 - 1.5), 8);
  EXPECT_EQ(steady_seconds(8 + 3, 4 + 3), 8);
}

TEST(SteadySeconds, StaysNearTheWholeWhateverTheHalfTook) {
  EXPECT_DOUBLE_EQ(steady_seconds(10, 50), 7);
  EXPECT_DOUBLE_EQ(steady_seconds(10, 0), 13);
}

}  // namespace
}  // namespace longgrain::machine
