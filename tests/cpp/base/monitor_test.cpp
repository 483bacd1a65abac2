#include "base/monitor.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "longgrain/base/errors.hpp"

namespace longgrain {
namespace {

TEST(Monitor, RejectsControlsOutOfRange) {
  for (const Controls& controls :
       {Controls{.threads = 0}, Controls{.threads = 1025}, Controls{.tol = -1},
        Controls{.tol = NAN}, Controls{.max_iter = -1}, Controls{.time_limit = -1},
        Controls{.time_limit = NAN}}) {
    EXPECT_THROW(Monitor{controls}, std::invalid_argument);
  }
}

TEST(Monitor, AllowsOnlyTheIterationsThatAreLeft) {
  const Controls controls{.max_iter = 10};
  Monitor monitor(controls);
  monitor.set_default_max_iter(1000);
  monitor.count(7);
  EXPECT_EQ(monitor.allowance(5), 3);
  monitor.set_counting(false);
  monitor.count(100);
  EXPECT_EQ(monitor.allowance(5), 5);
  monitor.set_counting(true);
  monitor.count(3);
  EXPECT_TRUE(monitor.exhausted());
  EXPECT_EQ(monitor.limit_reached(), Status::kIterationLimit);
}

TEST(Monitor, StopsAtTheTimeLimit) {
  const Controls controls{.time_limit = 0};
  Monitor monitor(controls);
  EXPECT_TRUE(monitor.exhausted());
  EXPECT_EQ(monitor.limit_reached(), Status::kTimeLimit);
}

TEST(Monitor, ThrowsWhenCancelled) {
  const Controls controls{.cancelled = [] { return true; }};
  Monitor monitor(controls);
  EXPECT_THROW(monitor.poll(), Cancelled);
}

}  // namespace
}  // namespace longgrain
