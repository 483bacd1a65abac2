#include "machine/racks.hpp"

#include <gtest/gtest.h>

#include <array>

namespace longgrain::machine {
namespace {

// Milliseconds from the test bed, where nodes 0 and 2 shared a rack. The last is the usual time.
TEST(FindRacks, APairThatWonMostOfAnUplinkIsNotTakenForNeighbours) {
  constexpr std::array<std::array<double, 7>, 4> kMeasured = {{{58, 67, 70, 50, 32, 32, 34},
                                                               {47, 67, 55, 70, 34, 34, 34},
                                                               {74, 76, 49, 72, 34, 34, 34},
                                                               {83, 73, 74, 44, 34, 35, 35}}};
  for (const auto& ms : kMeasured) {
    const std::vector<TimedRound> rounds = {{{{0, 1}, {2, 3}}, {ms[0], ms[1]}},
                                            {{{0, 3}, {1, 2}}, {ms[2], ms[3]}},
                                            {{{0, 2}, {1, 3}}, {ms[4], ms[5]}}};
    EXPECT_EQ(find_racks(4, rounds, ms[6]), (std::vector{0, 1, 0, 1})) << ms[0];
  }
}

}  // namespace
}  // namespace longgrain::machine
