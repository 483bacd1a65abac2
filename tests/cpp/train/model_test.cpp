#include "longgrain/train/model.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "longgrain/base/errors.hpp"
#include "rejects.hpp"

namespace longgrain::train {
namespace {

using enum TopologyKind;
using machine::Link;
using machine::Network;

constexpr Link kGigabit{0, 125e6};
constexpr double kBytes = 25e6;  // 0.2 s on it.

Network cluster(int ranks, Link link = kGigabit, int per_node = 1) {
  Network network;
  for (int rank = 0; rank < ranks; ++rank) network.places.push_back({rank / per_node, 0});
  network.between_nodes = link;
  return network;
}

Network two_racks(const std::array<int, 4>& racks) {
  Network network = cluster(4, {});
  for (int rank = 0; rank < 4; ++rank) network.places[rank].rack = racks.at(rank);
  network.uplink = kGigabit;
  return network;
}

SimulationOptions with(Stragglers stragglers, int steps) { return {std::move(stragglers), steps}; }

TEST(StepModel, TheSimulatorAndTheRealClosedFormsGiveThePapersTimes) {
  constexpr int kWorkers = 8;
  for (const int buckets : {2, 5, 16}) {
    for (const double gamma : {0.01, 0.2, 0.5, 0.8, 3.0}) {
      // A ring sends 2 (N - 1) / N models, and a pair one.
      const UnitModel units{kWorkers, buckets, 0.02, gamma, kWorkers / (2.0 * (kWorkers - 1))};
      Workload workload{buckets * units.gossip * gamma, 3.0 * buckets / kWorkers, buckets * 0.02,
                        buckets};
      workload.all_reduce_buckets = buckets;
      const Network network = cluster(kWorkers, {0, 1});
      const Topology topology(kExponential, kWorkers);
      const SimulationOptions options = with({}, 60);
      EXPECT_NEAR(predict_all_reduce(workload, network).step_seconds, all_reduce_time(units), 1e-9);
      EXPECT_NEAR(simulate_all_reduce(workload, network, options).step_seconds,
                  all_reduce_time(units), 1e-9);
      EXPECT_NEAR(predict_gossip(topology, workload, network).step_seconds, gossip_time(units),
                  1e-9);
      EXPECT_NEAR(simulate_gossip(topology, workload, network, options).step_seconds,
                  gossip_time(units), 1e-9);
    }
  }
  EXPECT_DOUBLE_EQ(all_reduce_time({4, 2, 0.125, 1, 0.5}), 0.5 + 0.25 + 2.5);
  EXPECT_DOUBLE_EQ(gossip_time({4, 2, 0.125, 1, 0.5}), 1.75);
}

TEST(StepModel, TheSimulatorMeetsTheClosedFormWithLatencyToo) {
  const std::array<double, 9> cycle{0.5, 0.5, 0, 0, 0.5, 0.5, 0.5, 0, 0.5};
  const Topology directed(std::array{row_major(cycle.data(), 3, 3)});
  for (const Topology& topology : {Topology(kRing, 6), Topology(kComplete, 5), directed}) {
    for (const double latency : {1e-3, 0.1, 0.5}) {
      for (const int buckets : {1, 4}) {
        Workload workload{kBytes, 0.19, 0.02, buckets};
        if (buckets > 1) workload.of_everyone = Reduction::kParts;
        const Network network = cluster(topology.workers(), {latency, kGigabit.bandwidth});
        EXPECT_NEAR(simulate_gossip(topology, workload, network, with({}, 400)).step_seconds,
                    predict_gossip(topology, workload, network).step_seconds, 1e-9);
      }
    }
  }
}

// Gloo's times for 25 MB over links shaped to 1 Gbit/s.
TEST(StepModel, IsWithin15PercentOfMeasuredTimes) {
  const Workload workload{kBytes};
  const auto all_reduce = [&](const Network& network) {
    return predict_all_reduce(workload, network).step_seconds;
  };
  EXPECT_NEAR(all_reduce(cluster(4)) / 0.311, 1, 0.15);
  EXPECT_NEAR(all_reduce(two_racks({0, 0, 1, 1})) / 0.337, 1, 0.15);
  EXPECT_NEAR(all_reduce(two_racks({0, 1, 0, 1})) / 0.640, 1, 0.15);
  EXPECT_NEAR(predict_gossip({kRing, 2}, workload, cluster(2)).step_seconds / 0.209, 1, 0.15);
}

TEST(StepModel, FlowsShareAnInterfaceAndAnUplink) {
  Workload workload{kBytes};
  const Network nodes = cluster(8, kGigabit, 4);
  workload.of_everyone = Reduction::kParts;
  const Prediction parts = predict_gossip({kComplete, 8}, workload, nodes);
  EXPECT_DOUBLE_EQ(parts.step_seconds, 4 * 0.2);
  workload.of_everyone = Reduction::kRing;
  const Prediction ring = predict_gossip({kComplete, 8}, workload, nodes);
  EXPECT_DOUBLE_EQ(ring.step_seconds, 1.75 * 0.2);
  EXPECT_DOUBLE_EQ(ring.bytes_sent, 1.75 * kBytes);
  EXPECT_DOUBLE_EQ(parts.bytes_sent, ring.bytes_sent);

  // Every other step sends two models over the uplink, however the ranks are numbered.
  const Network racks = two_racks({0, 1, 0, 1});
  const Topology topology = topology_on(kExponential, racks);
  EXPECT_EQ(topology.exchange(0, 0).sends_to, std::vector{2});
  workload.compute_seconds = 0.24;
  EXPECT_NEAR(simulate_gossip(topology, workload, racks).step_seconds, (0.24 + 0.4) / 2, 1e-9);
}

TEST(Stragglers, AllReduceWaitsForTheOrderStatistic) {
  constexpr int kWorkers = 16;
  for (const int backups : {0, 1, 5, 15}) {
    double expected = 1;
    for (int k = backups + 1; k <= kWorkers; ++k) expected += 0.5 / k;
    const auto options = with(ExponentialDelay{0.5}, 20'000);
    EXPECT_NEAR(simulate_all_reduce({0, 1}, cluster(kWorkers), options, backups).step_seconds,
                expected, 0.015);
  }
}

TEST(Stragglers, GossipWaitsLessTheSmallerItsGroups) {
  const auto options = with(OccasionalDelay{0.05, 1}, 4000);
  const Network network = cluster(16);
  const Prediction all_reduce = simulate_all_reduce({0, 1}, network, options);
  const Prediction complete = simulate_gossip({kComplete, 16}, {0, 1}, network, options);
  const Prediction ring = simulate_gossip({kRing, 16}, {0, 1}, network, options);
  EXPECT_NEAR(all_reduce.step_seconds, 2 - std::pow(0.95, 16), 0.03);
  EXPECT_LT(complete.step_seconds, all_reduce.step_seconds - 0.05);
  EXPECT_LT(ring.step_seconds, complete.step_seconds - 0.02);
  EXPECT_NEAR(ring.step_seconds - ring.wait_seconds, 1.05, 0.005);
}

TEST(Stragglers, ARankThatIsAlwaysSlowSetsEveryonesPace) {
  const auto options = with(MeasuredTimes{{{1}, {1}, {2.5, 3.5}, {1}}}, 4000);
  const Prediction prediction = simulate_gossip({kRing, 4}, {}, cluster(4), options);
  EXPECT_NEAR(prediction.step_seconds, 3, 0.03);
  EXPECT_NEAR(prediction.wait_seconds, 1.5, 0.03);
}

TEST(Stragglers, TheSimulatorTakes65536Ranks) {
  const Network network = cluster(65536, {}, 8);
  const auto options = with(ExponentialDelay{0.1}, 32);
  const double all_reduce = simulate_all_reduce({0, 1}, network, options).step_seconds;
  EXPECT_NEAR(all_reduce, 1 + (0.1 * (std::log(65536) + 0.5772)), 0.08);
  const double gossip =
      simulate_gossip(topology_on(kAer, network), {0, 1}, network, options).step_seconds;
  EXPECT_GT(gossip, 1.1);
  EXPECT_LT(gossip, 1.4);
}

TEST(ChooseTopology, TakesTheBestMixingOfTheFast) {
  const Workload workload{kBytes, 0.24, 0, 16};
  const SimulationOptions options = with({}, 64);
  EXPECT_EQ(choose_topology(workload, cluster(1), options).kind, kComplete);
  EXPECT_EQ(choose_topology(workload, cluster(4, {0, 125e8}), options).kind, kComplete);
  EXPECT_EQ(choose_topology(workload, cluster(16), options).kind, kExponential);
  EXPECT_EQ(choose_topology(workload, cluster(32, kGigabit, 8), options).kind, kAer);
  Workload in_parts = workload;
  in_parts.of_groups = Reduction::kParts;
  EXPECT_EQ(choose_topology(in_parts, cluster(32, kGigabit, 8), options).kind, kRing);
  EXPECT_EQ(choose_topology(workload, cluster(4), options, 0.3).kind, kComplete);

  const Choice choice = choose_topology(workload, cluster(4), options);
  EXPECT_EQ(choice.reason,
            "exponential should take 240 ms a step, and mixes best of those within 5% of the "
            "fastest (complete 300 ms, aer 240 ms, ring 240 ms, all-reduce 540 ms)");
  EXPECT_NEAR(choice.candidates[0].spread, 0, 1e-12);
  EXPECT_NEAR(choice.candidates[1].spread, 1.0 / 3, 1e-12);
}

TEST(StepModel, SaysWhatIsWrongAndCanBeCancelled) {
  Network split = cluster(2, {}, 2);
  split.places[1].rack = 1;
  EXPECT_REJECTS(predict_all_reduce({}, split), "node 0 is in racks 0 and 1");
  EXPECT_REJECTS(predict_all_reduce({}, Network{{{3, 0}}}), "places[0] is node 3");
  EXPECT_REJECTS(predict_all_reduce({}, cluster(2, {0, 0})), "between_nodes.bandwidth is 0");
  EXPECT_REJECTS(predict_all_reduce({-1}, cluster(2)), "model_bytes is -1");
  EXPECT_REJECTS(choose_topology({}, cluster(0)), "ranks is 0");
  EXPECT_REJECTS(predict_gossip({kRing, 3}, {}, cluster(2)), "the network has 2 ranks");
  EXPECT_REJECTS(simulate_all_reduce({}, cluster(2), {}, 2), "backups is 2");
  EXPECT_REJECTS(simulate_all_reduce({}, cluster(2), with(MeasuredTimes{}, 1)), "0 lists");
  EXPECT_REJECTS(all_reduce_time({0}), "workers is 0");

  SimulationOptions endless = with({}, 2'000'000'000);
  endless.controls.cancelled = [] { return true; };
  EXPECT_THROW(simulate_gossip({kRing, 2}, {}, cluster(2), endless), Cancelled);
}

}  // namespace
}  // namespace longgrain::train
