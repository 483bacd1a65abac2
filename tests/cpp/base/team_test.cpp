#include "base/team.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/context.hpp"

namespace longgrain {
namespace {

TEST(ThreadTeam, RunsEveryPartOncePerCall) {
  Team team(5);
  std::vector<int> runs(5);
  for (int call = 0; call < 5000; ++call) team.run(1 + (call % 5), [&](int part) { ++runs[part]; });
  EXPECT_EQ(runs, (std::vector{5000, 4000, 3000, 2000, 1000}));
}

TEST(ThreadTeam, StartsThreadsOnlyWhenNeeded) {
  Team team(4);
  team.run(1, [](int) {});
  EXPECT_EQ(team.threads_used(), 1);
  team.run(3, [](int) {});
  EXPECT_EQ(team.threads_used(), 3);
}

TEST(ThreadTeam, WakesSleepingThreadsAndRunsPartsSideBySide) {
  Team team(2);
  for (int call = 0; call < 3; ++call) {
    std::atomic<int> arrived = 0;
    std::atomic<int> met = 0;
    team.run(2, [&](int) {
      ++arrived;
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
      while (arrived < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
      met += static_cast<int>(arrived == 2);
    });
    EXPECT_EQ(met, 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

TEST(ThreadTeam, RethrowsTheLowestPartsExceptionAndStaysUsable) {
  Team team(4);
  std::string message;
  try {
    team.run(4, [](int part) {
      if (part >= 2) throw std::runtime_error(std::to_string(part));
    });
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  EXPECT_EQ(message, "2");
  EXPECT_NO_THROW(team.run(4, [](int) {}));
}

TEST(ThreadTeam, SweepCoversTheRangeOnceInSeveralWaves) {
  const Controls controls{.threads = 3};
  Context context(controls);
  std::vector<int> visits(1000);
  std::atomic<int> blocks = 0;
  context.sweep(3, 1000, Index{1} << 20, [&](int, Range block) {
    ++blocks;
    for (Index at = block.begin; at < block.end; ++at) ++visits[at];
  });
  EXPECT_GT(blocks, 3);
  EXPECT_EQ(visits, std::vector(1000, 1));
}

}  // namespace
}  // namespace longgrain
