#include "longgrain/hub/model.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>
#include <vector>

namespace longgrain::hub {
namespace {

constexpr double kRate = 125e6;
constexpr double kBytes = 1e9;
constexpr double kOnce = kBytes / kRate;  // The time in which a link carries one model.

// A host for each member, with uplinks no faster than one host's link.
struct Case {
  Workload workload{.model_bytes = kBytes};
  JobOptions job{.workers = 4, .replicate = false};
  machine::Profile profile;

  explicit Case(const std::vector<int>& racks = {0, 0, 0, 0}) {
    profile.network.between_nodes = profile.network.uplink = {0, kRate};
    for (const int rack : racks) profile.network.places.push_back({profile.network.ranks(), rack});
    job.servers = profile.network.ranks() - job.workers;
  }

  [[nodiscard]] Prediction predicted() const { return predict(workload, job, profile); }
  [[nodiscard]] double models() const { return predicted().step_seconds / kOnce; }
};

TEST(HubModel, MatchesARingWithServersInsideTheWorkers) {
  const Prediction flat = Case().predicted();
  EXPECT_NEAR(flat.step_seconds, 1.5 * kOnce, 1e-9);
  EXPECT_NEAR(flat.all_reduce_seconds, 1.5 * kOnce, 1e-9);
  EXPECT_NEAR(flat.bytes_sent, 1.5 * kBytes, 1);
  EXPECT_EQ(flat.bottleneck, Bottleneck::kBetweenNodes);
  EXPECT_FALSE(flat.two_phase);
}

TEST(HubModel, DividesTheLoadAmongServersApart) {
  EXPECT_NEAR(Case(std::vector(5, 0)).models(), 4, 1e-9);
  EXPECT_NEAR(Case(std::vector(8, 0)).models(), 1, 1e-9);
  EXPECT_NEAR(Case(std::vector(12, 0)).models(), 1, 1e-9);  // The workers' own links are the limit.

  Case servers_first(std::vector(8, 0));
  for (machine::Place& place : servers_first.profile.network.places) place.node = 7 - place.node;
  EXPECT_NEAR(servers_first.predicted().all_reduce_seconds, 1.5 * kOnce, 1e-9);
}

TEST(HubModel, SendsOneCopyOverAnUplinkThatItKnowsOf) {
  Case racks({0, 1, 0, 1});
  racks.profile.network.between_nodes.bandwidth = 10 * kRate;
  const Prediction found = racks.predicted();
  EXPECT_TRUE(found.two_phase);
  EXPECT_EQ(found.bottleneck, Bottleneck::kUplink);
  EXPECT_NEAR(found.step_seconds, kOnce, 1e-9);
  EXPECT_NEAR(found.all_reduce_seconds, 3 * kOnce, 1e-9);
  EXPECT_NEAR(Case({0, 1, 0, 1}).models(), 1.5, 1e-9);

  racks.job.probe = false;
  EXPECT_NEAR(racks.models(), 2, 1e-9);
  racks.job.probe = true;
  racks.profile.network.uplink = {};
  EXPECT_FALSE(racks.predicted().two_phase);
}

TEST(HubModel, SumsWithinAHostFirst) {
  Case hosts;
  hosts.profile.network.places = {{0, 0}, {0, 0}, {1, 0}, {1, 0}};
  EXPECT_TRUE(hosts.predicted().two_phase);
  EXPECT_NEAR(hosts.models(), 1, 1e-9);
  hosts.profile.network.within_node.bandwidth = kRate / 2;
  EXPECT_EQ(hosts.predicted().bottleneck, Bottleneck::kWithinNode);
  EXPECT_NEAR(hosts.models(), 2, 1e-9);
}

TEST(HubModel, RoundsAllThatTravelsButTheReplicasSum) {
  Case flat;
  flat.job.replicate = true;
  EXPECT_NEAR(flat.models(), 1.5 + 0.25, 1e-9);
  flat.job.wire = Wire::kBfloat16;
  EXPECT_NEAR(flat.models(), 0.75 + 0.25, 1e-9);
  flat.workload.value_bytes = 8;
  EXPECT_NEAR(flat.models(), 0.375 + 0.25, 1e-9);
  flat.workload.sum_only = true;
  EXPECT_NEAR(flat.models(), 0.375, 1e-9);
}

TEST(HubModel, HidesAllButTheLastTensorBehindTheBackwardPass) {
  Case flat;
  flat.workload.tensors = 10;
  flat.workload.compute_seconds = 30 * kOnce;
  EXPECT_NEAR(flat.predicted().wait_seconds, 0.15 * kOnce, 1e-9);
  flat.workload.compute_seconds = 0.3 * kOnce;
  EXPECT_NEAR(flat.models(), 0.1 + 0.02 + 1.5, 1e-9);
}

TEST(HubModel, CountsLatencyAndMemory) {
  Case tiny;
  tiny.workload.model_bytes = 0;
  tiny.profile.network.between_nodes.latency = 1e-3;
  EXPECT_NEAR(tiny.predicted().step_seconds, 6e-3, 1e-12);

  Case central(std::vector(5, 0));
  central.profile.host.memory_bandwidth = kRate;
  EXPECT_EQ(central.predicted().bottleneck, Bottleneck::kMemory);
  EXPECT_NEAR(central.models(), (2 * 8) + 7, 1e-9);  // Eight copies, and Adam's pass.
}

TEST(HubModel, LeavesASingleChunkToOneOwner) {
  Case small;
  small.workload.model_bytes = 1000;
  EXPECT_NEAR(small.predicted().bytes_sent, 3000, 1e-9);
}

TEST(HubModel, TakesJobsFromOneMemberToTheMost) {
  for (const int workers : {1, kMaxMembers}) {
    Case flat(std::vector(workers, 0));
    flat.job = {.workers = workers, .chunk_bytes = kMinChunkBytes, .replicate = false};
    EXPECT_NEAR(flat.models(), 2.0 * (workers - 1) / workers, 1e-9);
  }
}

TEST(HubModel, RefusesWhatNoJobCouldBe) {
  using Change = void (*)(Case&);
  for (const Change change : std::vector<Change>{
           [](Case& bad) { bad.workload.model_bytes = NAN; },
           [](Case& bad) { bad.workload.compute_seconds = -1; },
           [](Case& bad) { bad.workload.backward_share = 2; },
           [](Case& bad) { bad.workload.tensors = 0; },
           [](Case& bad) { bad.workload.value_bytes = 2; },
           [](Case& bad) { bad.workload.moments = -1; }, [](Case& bad) { bad.job.workers = 3; },
           [](Case& bad) { bad.job = {.workers = 0, .servers = 4}; },
           [](Case& bad) { bad.job.chunk_bytes = 0; },
           [](Case& bad) { bad = Case(std::vector(kMaxMembers + 1, 0)); },
           [](Case& bad) { bad.profile.network.places[0].rack = -1; },
           [](Case& bad) { bad.profile.host.memory_bandwidth = 0; }}) {
    Case bad;
    change(bad);
    EXPECT_THROW(static_cast<void>(bad.predicted()), std::invalid_argument);
  }
}

}  // namespace
}  // namespace longgrain::hub
