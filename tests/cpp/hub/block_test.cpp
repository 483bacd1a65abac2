#include "hub/block.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include "hub/arena.hpp"

namespace longgrain::hub {
namespace {

Block filled(std::size_t size, std::size_t mark) {
  Block block(size);
  std::fill_n(block.data(), size, static_cast<std::byte>(mark));
  return block;
}

bool holds(const Block& block, std::size_t mark) {
  return std::all_of(block.data(), block.data() + block.size(),
                     [&](std::byte byte) { return byte == static_cast<std::byte>(mark); });
}

TEST(HubBlock, IsAlignedAndApartFromOthersAtTheEdgesOfSizeClasses) {
  EXPECT_TRUE(Block(0).empty());
  std::vector<Block> blocks;
  for (std::size_t quarter = 1; quarter <= 32768; quarter *= 2) {
    for (std::size_t size = 4 * quarter; size < 8 * quarter; size += quarter) {
      blocks.push_back(filled(size, blocks.size()));
      blocks.push_back(filled(size + 1, blocks.size()));
    }
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(blocks[i].data()) % 64, 0U);
    EXPECT_TRUE(holds(blocks[i], i)) << blocks[i].size();
  }
}

TEST(HubBlock, LivesAsLongAsItsLastCopyOnAnyThread) {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (std::size_t mark = 0; mark < 4; ++mark) {
    threads.emplace_back([mark, given = filled(4096, mark)] {
      for (int i = 0; i < 200; ++i) {
        const Block other = filled(4096, mark + 100);
        if (i % 50 == 0) release_spare_blocks();
        EXPECT_TRUE(holds(given, mark) && holds(other, mark + 100));
      }
    });
  }
  for (auto& thread : threads) thread.join();
}

TEST(HubArena, EmptiesWhatIsGivenBackAndUsesItAgain) {
  constexpr std::size_t kBytes = std::size_t{12} << 20;  // Five fit in a region, with some left.
  ASSERT_TRUE(Arena::suits(kBytes));
  EXPECT_FALSE(Arena::suits(kBytes + 64));
  Arena arena;
  std::vector<std::span<char>> plots;
  for (char mark = 1; mark <= 7; ++mark) {
    plots.emplace_back(static_cast<char*>(arena.take(kBytes)), kBytes);
    plots.back().front() = plots.back().back() = mark;
  }
  arena.give(kBytes, plots[2].data());
  EXPECT_EQ(arena.take(kBytes), plots[2].data());
  for (int at = 0; at < 7; ++at) {
    EXPECT_EQ(plots[at].front(), at == 2 ? 0 : at + 1);
    EXPECT_EQ(plots[at].back(), at == 2 ? 0 : at + 1);
  }
}

}  // namespace
}  // namespace longgrain::hub
