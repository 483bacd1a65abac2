#include "ot/plan/rounding.hpp"

#include <gtest/gtest.h>

#include "fixtures.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

TEST(Rounding, ATryGivesUpOnlyWhereAPlanIsHardToFind) {
  constexpr Index kSize = 300;
  RandomProblem<> data(kSize, kSize);
  data.masses = make_masses({}, kSize, {}, kSize, kEpsilon);
  data.problem = Problem(data.cost, data.masses);
  const Potentials zeros = zero_potentials(data.problem);
  EXPECT_EQ(std::ssize(try_rounding(data.problem, {}, zeros, 0.01, data.context)), kSize);

  // The only plan is the antidiagonal.
  for (Index at = 0; at < kSize * kSize; ++at) {
    if ((at / kSize) + (at % kSize) >= kSize) data.matrix[at] = kInfinity;
  }
  EXPECT_TRUE(try_rounding(data.problem, {}, zeros, 0.01, data.context).empty());
  EXPECT_EQ(std::ssize(round_to_plan(data.problem, {}, zeros, 0.01, data.context)), kSize);
}

}  // namespace
}  // namespace longgrain::ot
