#include "hub/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include "base/scramble.hpp"

namespace longgrain::hub {
namespace {

using Teams = std::vector<std::vector<int>>;

// Workers and then servers, each on a host of its own, with 960 equal chunks.
struct Cluster {
  Job job{.options = {.chunk_bytes = 256}, .sizes = {Index{960} * 64}};
  View view;

  explicit Cluster(int workers, int servers = 0) {
    for (int member = 0; member < workers + servers; ++member) {
      view.members.push_back({.id = member + MemberId{1},
                              .worker = member < workers,
                              .rank = member < workers ? member : member - workers,
                              .host = std::to_string(member)});
    }
  }

  template <class Field>
  Cluster& with(Field Card::* field, const std::vector<Field>& values) {
    for (std::size_t at = 0; at < values.size(); ++at) view.members[at].*field = values[at];
    return *this;
  }

  [[nodiscard]] Layout layout() const { return {job, cut(job), view}; }

  // How many chunks each member gets.
  template <class Duty>
  [[nodiscard]] std::vector<int> count(const Duty& duty) const {
    const Layout built = layout();
    std::vector<int> counts(view.members.size());
    for (int chunk = 0; chunk < 960; ++chunk) ++counts.at(duty(built, chunk));
    return counts;
  }

  [[nodiscard]] std::vector<int> owned() const { return count(std::mem_fn(&Layout::owner)); }
  [[nodiscard]] std::vector<int> kept() const { return count(std::mem_fn(&Layout::replica)); }
  [[nodiscard]] std::vector<int> relayed(int team) const {
    return count([&](const Layout& built, int chunk) { return built.relay(team, chunk); });
  }
};

TEST(Chunks, CoverEachTensorInOrder) {
  const Chunks chunks = cut(
      {.options = {.chunk_bytes = 260}, .precision = Precision::kFloat64, .sizes = {70, 0, 32, 1}});
  EXPECT_EQ(chunks.first, (std::vector{0, 3, 3, 4, 5}));
  std::vector<std::tuple<int, Index, Index>> found;
  found.reserve(chunks.all.size());
  for (const Chunk& chunk : chunks.all) found.emplace_back(chunk.tensor, chunk.offset, chunk.size);
  EXPECT_EQ(found, (decltype(found){{0, 0, 32}, {0, 32, 32}, {0, 64, 6}, {2, 0, 32}, {3, 0, 1}}));
}

TEST(Layout, BalancesEveryPrefixOverServersAndStripes) {
  for (const auto& [servers, stripes] : {std::pair{4, 1}, {4, 2}, {4, 4}, {3, 2}, {2, 5}, {6, 4}}) {
    Cluster cluster(2, servers);
    cluster.view.stripes = stripes;
    const Layout layout = cluster.layout();
    const std::vector<int> stripe_of = assign_stripes(cut(cluster.job), stripes);
    std::vector<int> cells(static_cast<std::size_t>(servers) * stripes);
    std::vector<int> totals(servers);
    for (int chunk = 0; chunk < 960; ++chunk) {
      ++cells.at(((layout.owner(chunk) - 2) * stripes) + stripe_of[chunk]);
      ++totals[layout.owner(chunk) - 2];
      ASSERT_LE(std::ranges::max(cells) - std::ranges::min(cells), 1);
      ASSERT_LE(std::ranges::max(totals) - std::ranges::min(totals), 2);
    }
  }
}

TEST(Layout, BalancesTensorsOfAnySizes) {
  Cluster cluster(5);
  cluster.view.stripes = 2;
  cluster.job.sizes.clear();
  for (int tensor = 0; tensor < 300; ++tensor) {
    cluster.job.sizes.push_back(scrambled_below(tensor, 200));
  }
  for (int member = 0; member < 5; ++member) {
    EXPECT_NEAR(cluster.layout().share(member), 0.2, 0.001);
  }
  cluster.job.sizes = {0};
  EXPECT_EQ(cluster.layout().share(0), 0);
}

TEST(Layout, LetsWorkersServeOnlyWhenNoServerStays) {
  EXPECT_EQ(Cluster(2, 2).owned(), (std::vector{0, 0, 480, 480}));
  EXPECT_EQ(Cluster(2, 2).with(&Card::retiring, {false, false, false, true}).owned(),
            (std::vector{0, 0, 960, 0}));
  Cluster leaving(3, 1);
  leaving.with(&Card::retiring, {false, false, true, true});
  EXPECT_EQ(leaving.owned(), (std::vector{480, 480, 0, 0}));
  EXPECT_EQ(leaving.kept(), (std::vector{480, 480, 0, 0}));
  EXPECT_EQ(leaving.layout().team_of(2), -1);
}

TEST(Layout, GivesSlowHostsWhatTheirLinksCanBear) {
  const auto owned = [](int workers, int servers, const std::vector<double>& rates) {
    return Cluster(workers, servers).with(&Card::bandwidth, rates).owned();
  };
  EXPECT_EQ(owned(4, 0, {100, 130, 80, 0}), (std::vector{240, 240, 240, 240}));
  EXPECT_EQ(owned(1, 3, {100, 100, 100, 50}), (std::vector{0, 384, 384, 192}));
  EXPECT_EQ(owned(1, 3, {100, 100, 100, 2}), (std::vector{0, 480, 480, 0}));
  // This worker's own gradient takes as long as all that the others carry.
  EXPECT_EQ(owned(4, 0, {100, 50, 100, 100}), (std::vector{320, 0, 320, 320}));
  // With replicas these links carry 1 + 4 s models: twice as much on the two fast ones.
  const Layout layout = Cluster(5).with(&Card::bandwidth, {100, 100, 100, 200, 200}).layout();
  EXPECT_NEAR(1 + (4 * layout.share(4)), 2 * (1 + (4 * layout.share(0))), 0.02);
}

TEST(Layout, IsFlatWhereTeamsWouldSaveNothing) {
  Cluster one_host(3, 1);
  one_host.with(&Card::host, {"a", "a", "a", "a"}).with(&Card::rank, {2, 0, 1, 0});
  Cluster a_rack_each(3);
  a_rack_each.with(&Card::rack, {0, 1, 2}).with(&Card::rank, {2, 0, 1});
  for (const Cluster& cluster : {one_host, a_rack_each}) {
    EXPECT_FALSE(cluster.layout().two_phase());
    EXPECT_EQ(cluster.layout().teams(), (Teams{{1, 2, 0}}));
    EXPECT_EQ(cluster.relayed(0), cluster.owned());
  }
}

TEST(Layout, FormsTeamsOfRacksOrElseOfHosts) {
  Cluster cluster(4);
  cluster.with(&Card::host, {"a", "a", "b", "c"});
  EXPECT_EQ(cluster.layout().teams(), (Teams{{0, 1}, {2}, {3}}));
  cluster.with(&Card::rack, {1, 1, 1, 0});
  EXPECT_EQ(cluster.layout().teams(), (Teams{{0, 1, 2}, {3}}));
  cluster.with(&Card::given_rack, {700, 700, 5, -1});
  EXPECT_EQ(cluster.layout().teams(), (Teams{{0, 1, 2}, {3}}));
  cluster.job.options.fixed_order = true;
  EXPECT_EQ(cluster.layout().teams(), (Teams{{0, 1}, {2}, {3}}));
  cluster.with(&Card::given_rack, {700, 700, 5, 5});
  EXPECT_EQ(cluster.layout().teams(), (Teams{{0, 1}, {2, 3}}));
}

TEST(Layout, SpreadsRelaysOverTheRackAtAllTimes) {
  Cluster cluster(4);
  cluster.with(&Card::rack, {0, 1, 0, 1});
  const Layout layout = cluster.layout();
  for (int chunk = 0; chunk < 960; chunk += 4) {
    std::multiset<int> relays;
    for (int k = 0; k < 4; ++k)
      relays.insert({layout.relay(0, chunk + k), layout.relay(1, chunk + k)});
    ASSERT_EQ(relays, (std::multiset{0, 0, 1, 1, 2, 2, 3, 3}));
  }
  cluster.with(&Card::bandwidth, {100, 100, 5, 100});
  EXPECT_EQ(cluster.relayed(0), (std::vector{960, 0, 0, 0}));

  Cluster served(4, 2);  // Both servers stand with the first team.
  served.with(&Card::rack, {0, 0, 1, 1, 0, 0});
  EXPECT_EQ(served.relayed(0), served.owned());
  EXPECT_EQ(served.relayed(1), (std::vector{0, 0, 480, 480, 0, 0}));
  served.with(&Card::rack, {0, 0, 1, 1, 0, 1});
  EXPECT_EQ(served.relayed(1), (std::vector{0, 0, 0, 0, 0, 960}));
}

TEST(Layout, KeepsReplicasOnOtherHostsNearby) {
  EXPECT_EQ(Cluster(4).kept(), (std::vector{240, 240, 240, 240}));
  EXPECT_EQ(Cluster(2, 1).kept(), (std::vector{480, 480, 0}));
  EXPECT_EQ(Cluster(2, 2).kept(), (std::vector{0, 0, 480, 480}));
  EXPECT_EQ(Cluster(1, 2).with(&Card::host, {"a", "b", "b"}).kept(), (std::vector{960, 0, 0}));
  const Layout racks = Cluster(4).with(&Card::rack, {0, 1, 0, 1}).layout();
  for (int chunk = 0; chunk < 960; ++chunk) ASSERT_EQ(racks.replica(chunk), racks.owner(chunk) ^ 2);

  EXPECT_EQ(Cluster(1).layout().replica(0), -1);
  Cluster cluster(2);
  cluster.job.options.replicate = false;
  EXPECT_EQ(cluster.layout().replica(0), -1);
  cluster.job = {.has_parameters = false, .sizes = {1}};
  EXPECT_EQ(cluster.layout().replica(0), -1);
}

Cluster any_cluster(std::uint64_t seed) {
  auto next = [key = seed << 20U](int bound) mutable {
    return static_cast<int>(scrambled_below(key++, bound));
  };
  const int workers = 1 + next(9);
  Cluster cluster(workers, next(4));
  cluster.view.stripes = 1 + next(3);
  cluster.job.sizes = {1 + next(3000), next(100)};
  const int racks = 1 + next(3);
  for (Card& card : cluster.view.members) {
    const int host = next(8);
    card.host = std::to_string(host);
    card.rack = host % racks;
    card.bandwidth = next(2) == 0 ? 1e9 : next(1000) * 1e6;
    card.retiring = card.id > 1 && next(6) == 0;
  }
  return cluster;
}

TEST(Layout, KeepsItsRulesOnAnyCluster) {
  for (int seed = 0; seed < 300; ++seed) {
    const Cluster cluster = any_cluster(seed);
    const Layout layout = cluster.layout();
    const std::vector<Card>& members = cluster.view.members;
    for (int chunk = 0; chunk < cut(cluster.job).first.back(); ++chunk) {
      const int owner = layout.owner(chunk);
      const int replica = layout.replica(chunk);
      ASSERT_FALSE(members.at(owner).retiring) << seed;
      ASSERT_TRUE(replica == -1 || (replica != owner && !members.at(replica).retiring)) << seed;
      std::set<int> relays;
      for (int team = 0; team < std::ssize(layout.teams()); ++team) {
        const int relay = layout.relay(team, chunk);
        ASSERT_TRUE(relays.insert(relay).second && !members.at(relay).retiring) << seed;
        ASSERT_TRUE(layout.team_of(relay) == team || !members[relay].worker) << seed;
        ASSERT_TRUE(layout.team_of(owner) != team || relay == owner) << seed;
      }
    }
  }
}

}  // namespace
}  // namespace longgrain::hub
