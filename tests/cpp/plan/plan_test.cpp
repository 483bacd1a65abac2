// The figures are tested from Python, in test_plan.py. These run the module under the sanitizers.
#include <gtest/gtest.h>

#include "longgrain/plan/multiply.hpp"
#include "longgrain/plan/training.hpp"

namespace longgrain::plan {
namespace {

machine::Profile two_racks() {
  return {.host = {.memory_bandwidth = 1e10, .flop_rate = 5e10},
          .network = {.places = {{0, 0}, {1, 0}, {2, 1}, {3, 1}},
                      .between_nodes = {0, 1e9},
                      .uplink = {0, 1e8}}};
}

TEST(Planning, ASlowUplinkIsBlamedAndEachStepIsTheSumOfItsParts) {
  const TrainingJob job{
      .model_bytes = 1e7, .compute_seconds = 0.03, .stragglers = train::ExponentialDelay{0.002}};
  const TrainingPlan found = training(job, two_racks(), {.backups = 1, .node_price = 1});
  const TrainingChoice& ring = found.choices.front();
  EXPECT_EQ(to_string(ring.bottleneck), "uplink");
  EXPECT_NEAR(ring.communication_seconds, 1.5e7 / 1e8, 1e-9);
  EXPECT_NEAR(ring.straggler_seconds, 0.002 * (1 + 0.5 + (1.0 / 3) + 0.25), 1e-4);
  EXPECT_EQ(found.choices.at(found.recommended).method, Method::kGossip);
  for (const TrainingChoice& one : found.choices) {
    EXPECT_NEAR(one.compute_seconds + one.communication_seconds + one.straggler_seconds,
                one.step_seconds, 1e-12);
  }
}

TEST(Planning, TheChoiceOfAProductAvoidsASlowUplink) {
  const MultiplyPlan found =
      multiply({.rows = 4096, .depth = 4096, .columns = 512, .nonzeros = 65536}, two_racks());
  EXPECT_EQ(found.recommended, 0);
  EXPECT_EQ(found.choices.back().bottleneck, Bottleneck::kUplink);
  EXPECT_LT(found.choices.front().communication_seconds,
            found.choices.back().communication_seconds / 10);
}

}  // namespace
}  // namespace longgrain::plan
