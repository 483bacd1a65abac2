#include "machine/racks.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/scramble.hpp"

namespace longgrain::machine {
namespace {

constexpr int kAttempts = 16;
// TCP shares an uplink unevenly, so a pair that crossed one may stay under kHeldBack, but not this.
constexpr double kClearlyFast = 1.2;

struct FastPair {
  int first;
  int second;
  bool clearly;
  std::size_t slow_beside;  // Pairs of its round.
};

// Nodes that are taken to share a rack. Two groups never join if a pair between them was slow.
class Groups {
 public:
  Groups(int nodes, const Round& slow_pairs) : group_(nodes), slow_pairs_(&slow_pairs) {
    std::iota(group_.begin(), group_.end(), 0);
  }

  void join_unless_apart(int first, int second) {
    const int kept = std::min(group_[first], group_[second]);
    const int joined = std::max(group_[first], group_[second]);
    if (kept == joined) return;
    for (const auto& [a, b] : *slow_pairs_) {
      if (std::min(group_[a], group_[b]) == kept && std::max(group_[a], group_[b]) == joined)
        return;
    }
    std::ranges::replace(group_, joined, kept);
  }

  // Leaves the fewest racks that the slow pairs allow, and numbers them.
  std::vector<int> finish() {
    std::vector<int> leaders;  // A group bears the number of its first node.
    std::vector<int> racks;
    for (int node = 0; std::cmp_less(node, group_.size()); ++node) {
      if (group_[node] == node) {
        for (const int leader : leaders) join_unless_apart(leader, node);
      }
      if (group_[node] == node) leaders.push_back(node);
      racks.push_back(static_cast<int>(std::ranges::find(leaders, group_[node]) - leaders.begin()));
    }
    return racks;
  }

 private:
  std::vector<int> group_;
  const Round* slow_pairs_;
};

}  // namespace

std::vector<Round> pairings(int nodes, int most) {
  std::vector<int> order(nodes);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Round> rounds;
  // A few nodes have fewer than `most` pairings, and these tries come upon all of them.
  for (int tries = 0; tries < 16 * most && std::cmp_less(rounds.size(), most); ++tries) {
    Round round;
    for (int at = 0; at + 1 < nodes; at += 2)
      round.emplace_back(std::minmax(order[at], order[at + 1]));
    std::ranges::sort(round);
    if (std::ranges::find(rounds, round) == rounds.end()) rounds.push_back(round);
    scramble_order(order, tries);
  }
  return rounds;
}

std::vector<int> find_racks(int nodes, const std::vector<TimedRound>& rounds, double fastest) {
  Round slow_pairs;
  std::vector<FastPair> fast_pairs;
  for (const auto& [pairs, seconds] : rounds) {
    const auto is_slow = [&](double time) { return time > kHeldBack * fastest; };
    const std::size_t slow = std::ranges::count_if(seconds, is_slow);
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      if (is_slow(seconds[at])) {
        slow_pairs.push_back(pairs[at]);
      } else {
        fast_pairs.push_back(
            {pairs[at].first, pairs[at].second, seconds[at] <= kClearlyFast * fastest, slow});
      }
    }
  }
  // A fast pair may have had an uplink to itself. The busier its round, the less likely that is.
  // Such a pair, if believed, costs an extra rack, so ties are broken in several ways.
  std::vector<int> best;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::ranges::sort(fast_pairs, std::greater(), [&](const FastPair& pair) {
      return std::tuple(pair.clearly, pair.slow_beside,
                        scramble(scramble(scramble(attempt) + pair.first) + pair.second));
    });
    Groups groups(nodes, slow_pairs);
    for (const FastPair& pair : fast_pairs) groups.join_unless_apart(pair.first, pair.second);
    std::vector<int> racks = groups.finish();
    if (best.empty() || std::ranges::max(racks) < std::ranges::max(best)) best = std::move(racks);
    if (std::ranges::max(best) <= 1) break;
  }
  return best;
}

}  // namespace longgrain::machine
