#include "machine/infer_network.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/scramble.hpp"

namespace longgrain::machine {
namespace {

// A network whose exchanges take what its profile says.
struct Simulated {
  Network truth;
  double burst = 0;   // Bytes that a link passes at once.
  double jitter = 0;  // Each time is stretched by up to this share.
  int stall_in = 0;   // One call in this many takes 50 ms more.
  std::function<double(int call, int rank)> load = [](int, int) { return 1; };  // A factor.
  int calls = 0;
  double spent = 0;

  explicit Simulated(const std::vector<int>& racks, int ranks_per_node = 1, double uplink = 125e6)
      : truth{{}, {2e-6, 8e9}, {50e-6, 125e6}, {20e-6, uplink}} {
    for (int node = 0; std::cmp_less(node, racks.size()); ++node) {
      truth.places.insert(truth.places.end(), ranks_per_node, {node, racks[node]});
    }
  }

  [[nodiscard]] Link path(const Round& round, int first, int second) const {
    const Place a = truth.places[first];
    const Place b = truth.places[second];
    if (a.node == b.node) return truth.within_node;
    Link link = truth.between_nodes;
    if (a.rack == b.rack) return link;
    link.latency += truth.uplink.latency;
    for (const int rack : {a.rack, b.rack}) {
      const auto crossing = std::ranges::count_if(round, [&](auto pair) {
        return (truth.places[pair.first].rack == rack) != (truth.places[pair.second].rack == rack);
      });
      link.bandwidth = std::min(link.bandwidth, truth.uplink.bandwidth / crossing);
    }
    return link;
  }

  std::vector<double> time(const Round& round, std::int64_t bytes, int repeats) {
    EXPECT_LE(bytes, kMaxProbeBytes);
    const double stall = stall_in > 0 && calls % stall_in == 0 ? 0.05 : 0;
    std::vector<double> seconds;
    std::set<int> busy;
    for (const auto& [first, second] : round) {
      EXPECT_TRUE(busy.insert(first).second && busy.insert(second).second);
      const double stretch = 1 + (jitter * scrambled_fraction((calls * 1000) + first));
      const double held = std::max(0.0, static_cast<double>(bytes) - burst);
      seconds.push_back((path(round, first, second).seconds(held) * stretch * load(calls, first)) +
                        stall);
    }
    ++calls;
    spent += repeats * std::ranges::max(seconds);
    return seconds;
  }

  Network infer() {
    std::vector<std::string> hosts;
    hosts.reserve(truth.places.size());
    for (const Place& place : truth.places) hosts.push_back(std::to_string(999 - place.node));
    return infer_network(hosts, [&](const auto&... question) { return time(question...); });
  }
};

void expect_near(Link found, Link truth, double tolerance) {
  EXPECT_NEAR(found.latency / truth.latency, 1, tolerance);
  EXPECT_NEAR(found.bandwidth / truth.bandwidth, 1, tolerance);
}

std::vector<int> dealt(int nodes, int racks) {
  std::vector<int> rack_of(nodes);
  for (int node = 0; node < nodes; ++node) rack_of[node] = node % racks;
  return rack_of;
}

TEST(InferNetwork, AsksNothingOfOneRank) {
  Simulated alone({0});
  EXPECT_EQ(alone.infer().places, alone.truth.places);
  EXPECT_EQ(alone.calls, 0);
}

TEST(InferNetwork, TheLuckOfTheFastestPairDoesNotInflateTheBandwidth) {
  double total = 0;
  for (int seed = 0; seed < 10; ++seed) {
    Simulated noisy(dealt(32, 1));
    noisy.calls = 1000 * seed;
    noisy.jitter = 0.45;
    total += noisy.infer().between_nodes.bandwidth / noisy.truth.between_nodes.bandwidth;
  }
  EXPECT_NEAR(total / 10, 1, 0.04);
}

TEST(InferNetwork, FindsNodesAndLinksOfAFlatNetwork) {
  for (const int nodes : {2, 3, 4, 7, 64}) {
    Simulated flat(dealt(nodes, 1), 3);
    const Network found = flat.infer();
    EXPECT_EQ(found.places, flat.truth.places);
    expect_near(found.within_node, flat.truth.within_node, 0.01);
    expect_near(found.between_nodes, flat.truth.between_nodes, 0.01);
    EXPECT_TRUE(std::isinf(found.uplink.bandwidth));
    EXPECT_LT(flat.spent, 1.5);
  }
}

TEST(InferNetwork, FindsRacksWhoseUplinkIsAsFastAsANode) {
  const std::vector<std::vector<int>> layouts = {
      {0, 0, 1, 1}, {0, 1, 0, 1}, {0, 1, 1, 0, 0}, dealt(6, 2), {0, 1, 1, 1, 0, 1, 1, 0},
      dealt(16, 2)};
  for (const auto& racks : layouts) {
    SCOPED_TRACE(testing::PrintToString(racks));
    Simulated racked(racks, 2);
    const Network found = racked.infer();
    EXPECT_EQ(found.places, racked.truth.places);
    EXPECT_NEAR(found.between_nodes.bandwidth / 125e6, 1, 0.01);
    EXPECT_NEAR(found.uplink.bandwidth / 125e6, 1, 0.01);
    EXPECT_LT(racked.spent, 4);
  }
}

TEST(InferNetwork, ASlowUplinkBetweenTheFirstNodesLeavesTheOthersRateTrue) {
  Simulated racked({0, 1, 1, 0}, 1, 5e6);
  racked.burst = 512 << 10;
  EXPECT_NEAR(racked.infer().between_nodes.bandwidth / 125e6, 1, 0.01);
}

TEST(InferNetwork, ABurstInflatesNoKindOfSlowLink) {
  Simulated slow({0, 1, 1, 0}, 2, 10e6);
  slow.truth.within_node.bandwidth = 12e6;
  slow.burst = 768 << 10;
  const Network found = slow.infer();
  EXPECT_NEAR(found.within_node.bandwidth / 12e6, 1, 0.01);
  EXPECT_NEAR(found.between_nodes.bandwidth / 125e6, 1, 0.01);
  EXPECT_NEAR(found.uplink.bandwidth / 10e6, 1, 0.01);
}

TEST(InferNetwork, FindsRacksBehindASlowUplink) {
  for (const auto& racks : {dealt(3, 2), dealt(4, 2), dealt(6, 3), dealt(12, 3)}) {
    SCOPED_TRACE(testing::PrintToString(racks));
    Simulated racked(racks, 1, 40e6);
    const Network found = racked.infer();
    EXPECT_EQ(found.places, racked.truth.places);
    expect_near(found.between_nodes, racked.truth.between_nodes, 0.01);
    expect_near(found.uplink, racked.truth.uplink, 0.01);
  }
}

TEST(InferNetwork, IsNotMisledByBurstsJitterOrStalls) {
  for (const auto& racks : {dealt(4, 1), dealt(4, 2), dealt(8, 1)}) {
    Simulated noisy(racks);
    noisy.burst = 512 << 10;
    EXPECT_NEAR(noisy.infer().between_nodes.bandwidth / 125e6, 1, 0.01);
    noisy.jitter = 0.05;
    noisy.stall_in = 3;
    const Network found = noisy.infer();
    EXPECT_EQ(found.places, noisy.truth.places);
    expect_near(found.between_nodes, noisy.truth.between_nodes, 0.1);
  }
}

TEST(InferNetwork, InventsNoRacksWhenHostsTurnBusy) {
  for (int from = 0; from < 24; ++from) {
    for (const int length : {4, 1000}) {
      Simulated flat(dealt(4, 1));
      flat.load = [&](int call, int) { return call >= from && call < from + length ? 3 : 1; };
      EXPECT_EQ(flat.infer().places, flat.truth.places) << from << " " << length;
    }
  }
}

TEST(InferNetwork, TellsRacksFromPairsThatOftenLoseTheirCore) {
  for (const auto& racks : {dealt(4, 1), dealt(6, 1), dealt(4, 2)}) {
    int right = 0;
    for (int seed = 0; seed < 100; ++seed) {
      Simulated busy(racks);
      busy.load = [&](int call, int rank) {
        return scrambled_fraction((((seed * 1000) + call) * 10) + rank) < 0.25 ? 2.5 : 1;
      };
      right += busy.infer().places == busy.truth.places ? 1 : 0;
    }
    EXPECT_GE(right, 95) << testing::PrintToString(racks);
  }
}

TEST(InferNetwork, RefusesImpossibleTimings) {
  const auto infer = [](const std::vector<double>& answer) {
    return infer_network({"a", "b"}, [&](const auto&...) { return answer; });
  };
  EXPECT_THROW(infer({}), std::invalid_argument);
  EXPECT_THROW(infer({0}), std::invalid_argument);
  EXPECT_THROW(infer({NAN}), std::invalid_argument);
  EXPECT_THROW(infer_network({}, {}), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::machine
