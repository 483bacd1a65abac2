#include "sgd/factor/rota.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <vector>

#include "base/scramble.hpp"

namespace longgrain::sgd::factor {
namespace {

std::vector<int> permutation(int size, std::uint64_t seed) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  scramble_order(order, seed);
  return order;
}

std::vector<Block> latin_square(int side, std::uint64_t seed) {
  const std::vector<int> users = permutation(side, seed);
  const std::vector<int> items = permutation(side, seed + 1);
  std::vector<Block> blocks;
  for (const int shift : permutation(side, seed + 2)) {
    for (int at = 0; at < side; ++at) blocks.push_back({users[at], items[(at + shift) % side]});
  }
  return blocks;
}

// Which blocks are taken, and which stripes are in use. Nobody ever waits on it.
class Claims {
 public:
  Claims(std::span<const Block> blocks, int side)
      : blocks_(blocks), taken_(blocks.size()), users_(side), items_(side) {}

  // The first block of the range that is free now. Moves the range's start past those taken.
  std::optional<Block> claim(Range& range) {
    while (range.size() > 0 && is_taken(range.begin)) ++range.begin;
    for (Index at = range.begin; at < range.end; ++at) {
      if (!is_taken(at) && try_block(at)) return blocks_[at];
    }
    return std::nullopt;
  }

  void release(Block block) {
    items_[block.item_stripe].release();
    users_[block.user_stripe].release();
  }

  [[nodiscard]] bool is_taken(Index at) const { return taken_[at].load(std::memory_order_relaxed); }

 private:
  // Holding a stripe is also what makes its last holder's steps visible.
  struct alignas(64) Stripe {
    std::atomic<bool> held{false};

    bool try_hold() {
      return !held.load(std::memory_order_relaxed) &&
             !held.exchange(true, std::memory_order_acquire);
    }
    void release() { held.store(false, std::memory_order_release); }
  };

  bool try_block(Index at) {
    const Block block = blocks_[at];
    if (!users_[block.user_stripe].try_hold()) return false;
    if (!items_[block.item_stripe].try_hold()) {
      users_[block.user_stripe].release();
      return false;
    }
    if (!taken_[at].exchange(true, std::memory_order_relaxed)) return true;
    release(block);
    return false;
  }

  std::span<const Block> blocks_;
  std::vector<std::atomic<bool>> taken_;
  std::vector<Stripe> users_, items_;
};

}  // namespace

void follow(const Rota& rota, Context& context, const std::function<void(Block)>& visit) {
  constexpr Index kWaveNanoseconds = Index{1} << 27;
  const std::vector<Block> blocks = latin_square(rota.side, rota.seed);
  const Index size = std::ssize(blocks);
  const Index wave = rota.parts * ceil_div(kWaveNanoseconds, rota.block_nanoseconds + 1);
  Claims claims(blocks, rota.side);
  // A thread leaves when all that remains is in another's way, so a wave may leave a block undone.
  for (Index first = 0; first < size;) {
    context.monitor.poll();
    if (context.monitor.out_of_time()) return;
    const Index barrier =
        rota.schedule == Schedule::kRepeatable ? ((first / rota.side) + 1) * rota.side : size;
    context.team.run(rota.parts, [&](int /*part*/) {
      Range range{first, std::min(first + wave, barrier)};
      while (const std::optional<Block> block = claims.claim(range)) {
        visit(*block);
        claims.release(*block);
      }
    });
    while (first < size && claims.is_taken(first)) ++first;
  }
}

}  // namespace longgrain::sgd::factor
