// The manual's C++ blocks, as they stand there. Each test supplies what its block takes as given.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <vector>

#include "hub/scratch.hpp"
#include "longgrain/hub/model.hpp"
#include "longgrain/sgd/engine.hpp"
#include "longgrain/train/model.hpp"
#include "manual/includes.inc"

namespace {

using longgrain::comm::Communicator;
using longgrain::comm::run_threads;
using Sparse = longgrain::SparseMatrix<double, std::int32_t>;

TEST(Manual, Transport) {
  const std::int64_t m = 2;
  const std::int64_t n = 2;
  const std::vector<double> cost{0, 2, 3, 1};
  const std::vector<double> a{0.5, 0.5};
  const std::vector<double> b{0.5, 0.5};
#include "manual/cpp_1.inc"
  EXPECT_NEAR(result.value, 0.625, 1e-4);
}

TEST(Manual, Communicator) {
#include "manual/communicator_1.inc"
  EXPECT_EQ(total, 6);
}

// A gradient of 1 makes Adam's step its rate.
std::vector<float> gradient_at(const std::vector<float>& weights) {
  std::vector<float> ones(weights.size(), 1);
  return ones;
}
double schedule(int /*step*/) { return 0.5; }

TEST(Manual, Gossip) {
  run_threads(2, [](Communicator& world) {
    std::vector<float> weights(10);
    const int steps = 4;
#include "manual/cpp_2.inc"
    EXPECT_NEAR(model[0], -2, 1e-5);
  });
}

#ifdef LONGGRAIN_WITH_HUB
TEST(Manual, Hub) {
  const longgrain::hub::Scratch scratch;
  const std::filesystem::path& shared_folder = scratch.path();
  run_threads(4, [&](const Communicator& world) {
    const int rank = world.rank();
    const std::int64_t n = 10;
    const int steps = 4;
    std::vector<float> weights(n);
#include "manual/cpp_3.inc"
    EXPECT_NEAR(weights[0], -2, 1e-5);
  });
}

TEST(Manual, HubModel) {
  namespace hub = longgrain::hub;
  longgrain::machine::Profile profile;
  profile.network.between_nodes.bandwidth = 25e6;
  for (int node = 0; node < 8; ++node) profile.network.places.push_back({.node = node});
#include "manual/hub_1.inc"
  EXPECT_GT(step.wait_seconds, 1 - 0.24);
  EXPECT_EQ(step.bottleneck, hub::Bottleneck::kBetweenNodes);
}
#endif

TEST(Manual, TopologyAndItsChoice) {
  using namespace longgrain::train;
  const std::vector<int> node_of_each_rank{0, 0, 1, 1};
  {
    const int step = 0;
    const int rank = 0;
#include "manual/training_model_1.inc"
    EXPECT_EQ(exchange.group, (std::vector{0, 1, 2, 3}));
  }
  const longgrain::machine::Network network{.places = {{0}, {0}, {1}, {1}}};
#include "manual/training_model_3.inc"
  EXPECT_EQ(topology.kind(), TopologyKind::kComplete);  // These links cost nothing.
}

TEST(Manual, FusedStep) {
  using namespace longgrain::train;
  const std::int64_t size = 1;
  const std::int64_t step = 1;
  std::array<float, 6> numbers{0, 1, 0, 0, 4, 0};
  const auto at = [&](int k) { return &numbers.at(k); };
  const auto [x, gradient, first, second, received, sent] =
      std::array{at(0), at(1), at(2), at(3), at(4), at(5)};
#include "manual/training_model_2.inc"
  EXPECT_EQ(moved, 4);
  EXPECT_NEAR(*sent, 2 - 1e-3, 1e-6);
}

// Term k is (x_k - k)^2 / 2.
class Targets : public longgrain::sgd::Terms {
 public:
  [[nodiscard]] std::int64_t size() const override { return 8; }
  void variables(std::int64_t term, std::vector<std::int64_t>& out) const override {
    out.push_back(term);
  }
  [[nodiscard]] double value(std::int64_t term, std::span<const double> x) const override {
    return std::pow(x[0] - term, 2) / 2;
  }
  void gradient(std::int64_t term, std::span<const double> x,
                std::span<double> out) const override {
    out[0] = x[0] - term;
  }
};

TEST(Manual, Engine) {
  namespace sgd = longgrain::sgd;
  const Targets terms;
  const int variables = 8;
  const sgd::Options options;
#include "manual/sgd_engine_1.inc"
  EXPECT_NEAR(x[7], 7, 0.01);
  EXPECT_LT(report.objective, 1e-3);
}

TEST(Manual, Cut) {
  Sparse matrix{.rows = 34, .columns = 34};  // A chain, whose lightest link is the last.
  for (int node = 0; node < 33; ++node) {
    matrix.column.push_back(node + 1);
    matrix.value.push_back(40 - node);
    matrix.row_start.push_back(node + 1);
  }
  matrix.row_start.push_back(33);
#include "manual/cuts_1.inc"
  EXPECT_EQ(cut.value, 8);
}

TEST(Manual, Factorization) {
  const std::int32_t users = 2;
  const std::int32_t items = 3;
  const std::vector<std::int32_t> user{0, 0, 1, 1, 1};
  const std::vector<std::int32_t> item{0, 1, 0, 1, 2};
  const std::vector<double> value{5, 1, 4, 2, 3};
  const std::vector<std::int32_t> wanted{0};
#include "manual/factorization_1.inc"
  EXPECT_EQ(best.items[0], 2);
}

TEST(Manual, Readers) {
  const longgrain::hub::Scratch scratch;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(scratch.path());
  std::ofstream("a9a") << "-1 3:1\n+1 2:1\n";
  std::ofstream("karate.mtx") << "%%MatrixMarket matrix array real general\n1 1\n7\n";
#include "manual/formats_1.inc"
  std::filesystem::current_path(before);
  EXPECT_EQ(std::visit([](const auto& view) { return view.columns; }, rows), 3);
  EXPECT_EQ(std::get<io::DenseRows>(matrix).value, std::vector{7.0});
}

TEST(Manual, Products) {
  run_threads(1, [](Communicator& world) {
    const Sparse swap{2, 2, {0, 1, 2}, {1, 0}, {1, 1}};
    const std::vector<double> numbers{3, 4};
    const auto a = swap.view();
    const auto a_rows = a;
    const auto b = longgrain::row_major(numbers.data(), 2, 1);
    const auto b_rows = b;
    std::vector<double> c(2);
    std::vector<double> c_rows(2);
#include "manual/spmm_1.inc"
    EXPECT_EQ(c, (std::vector{4.0, 3.0}));
    EXPECT_EQ(c_rows, c);
    EXPECT_EQ(report.propagate.traffic.bytes_sent, 0);
  });
}

TEST(Manual, Concord) {
  run_threads(2, [](Communicator& world) {
    const std::int64_t samples = 60;
    const std::int64_t variables = 3;
    std::vector<double> values;  // Only the first two depend on each other.
    for (int k = 0; k < samples; ++k) {
      values.insert(values.end(), {std::sin(k), std::sin(k) + std::sin(2 * k), std::sin(3 * k)});
    }
#include "manual/concord_1.inc"
    EXPECT_EQ(result.edges(), 1);
    EXPECT_EQ(chosen.result.edges(), 1);
  });
}

}  // namespace
