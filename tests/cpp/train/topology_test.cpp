#include "longgrain/train/topology.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "longgrain/train/buckets.hpp"
#include "rejects.hpp"

namespace longgrain::train {
namespace {

using enum TopologyKind;
using Groups = std::vector<std::vector<int>>;
using Values = std::vector<double>;

std::vector<int> even_nodes(int workers, int per_node) {
  std::vector<int> nodes(workers);
  for (int rank = 0; rank < workers; ++rank) nodes[rank] = rank / per_node;
  return nodes;
}

// Of unequal sizes, interleaved, and with gaps in their numbers.
std::vector<int> uneven_nodes(int workers) {
  std::vector<int> nodes(workers);
  for (int rank = 0; rank < workers; ++rank) nodes[rank] = (rank * rank) % 23;
  return nodes;
}

Topology from_matrices(const std::vector<Values>& matrices, int workers) {
  std::vector<MatrixView<double>> views;
  views.reserve(matrices.size());
  for (const Values& matrix : matrices) {
    views.push_back(row_major(matrix.data(), std::ssize(matrix) / workers, workers));
  }
  return Topology(views);
}

void expect_doubly_stochastic(const Topology& topology, int step) {
  const int n = topology.workers();
  const Values entries = topology.matrix(step);
  const auto matrix = row_major(entries.data(), n, n);
  EXPECT_GE(std::ranges::min(entries), 0);
  for (int i = 0; i < n; ++i) {
    double row = 0;
    double column = 0;
    std::vector<int> listeners;
    for (int j = 0; j < n; ++j) {
      row += matrix(i, j);
      column += matrix(j, i);
      if (j != i && matrix(j, i) > 0) listeners.push_back(j);
    }
    ASSERT_NEAR(row, 1, 1e-14);
    ASSERT_NEAR(column, 1, 1e-14);
    ASSERT_TRUE(std::ranges::is_permutation(topology.exchange(step, i).sends_to, listeners));
  }
}

TEST(Topology, IsDoublyStochasticAndMixesForAnyWorkersAndNodes) {
  for (const TopologyKind kind : {kComplete, kRing, kExponential, kAer}) {
    for (int n = 1; n <= 64; ++n) {
      for (const auto& nodes : {even_nodes(n, 1), even_nodes(n, 4), uneven_nodes(n)}) {
        SCOPED_TRACE(testing::Message() << to_string(kind) << " of " << n);
        const Topology topology(kind, nodes);
        for (int step = 0; step < topology.period(); ++step)
          expect_doubly_stochastic(topology, step);
        const double left = std::pow(topology.mixing_rate(), topology.period());
        EXPECT_LT(left, kind == kRing ? 0.999 : 0.6);
        EXPECT_TRUE(kind != kExponential || left < 0.5 + 1e-9);
      }
    }
  }
}

TEST(Topology, HasThePapersGroups) {
  const Topology ring(kRing, 6);
  EXPECT_EQ(ring.groups(0), (Groups{{0, 1}, {2, 3}, {4, 5}}));
  EXPECT_EQ(ring.groups(7), (Groups{{0, 5}, {1, 2}, {3, 4}}));
  const Topology exponential(kExponential, 16);
  for (int step = 0; step < 8; ++step) {
    EXPECT_EQ(exponential.exchange(step, 5).receives_from, std::vector{5 ^ (1 << (step % 4))});
  }
  const Topology aer(kAer, even_nodes(8, 2));
  EXPECT_EQ(aer.groups(0), (Groups{{0, 1}, {2, 3}, {4, 5, 6, 7}}));
  EXPECT_EQ(aer.groups(1), (Groups{{0, 1, 2, 3}, {4, 5}, {6, 7}}));
  EXPECT_EQ(aer.groups(2), (Groups{{0, 1}, {2, 3, 6, 7}, {4, 5}}));
  EXPECT_EQ(aer.groups(3), (Groups{{0, 1, 4, 5}, {2, 3}, {6, 7}}));
  EXPECT_TRUE(aer.exchange(0, 4).reduces());
  EXPECT_FALSE(aer.exchange(0, 0).reduces());
}

TEST(Topology, KeepsTheRanksOfANodeTogether) {
  const std::vector nodes{7, 3, 7, 3};
  EXPECT_EQ(Topology(kComplete, nodes).exchange(0, 0).group, (std::vector{1, 3, 0, 2}));
  EXPECT_EQ(Topology(kExponential, nodes).groups(0), (Groups{{1, 3}, {0, 2}}));
}

TEST(Topology, GivesTheExactMeanInOnePeriodForPowersOfTwo) {
  for (const TopologyKind kind : {kExponential, kAer}) {
    for (const int n : {1, 2, 4, 8, 16, 32, 64, 65536}) {
      const Topology topology(kind, even_nodes(n, n > 8 ? 4 : 1));
      Values values(n);
      std::iota(values.begin(), values.end(), 0.0);
      for (int step = 0; step < topology.period(); ++step) values = topology.mix(step, values);
      EXPECT_EQ(values, Values(n, (n - 1) / 2.0));
      EXPECT_EQ(topology.mixing_rate(), 0);
    }
  }
}

TEST(Topology, TheRingsRateInClosedFormIsThatOfItsMatrices) {
  for (const int n : {3, 5, 6, 17, 64, 101}) {
    const Topology ring(kRing, n);
    const Topology copy = from_matrices({ring.matrix(0), ring.matrix(1)}, n);
    EXPECT_NEAR(copy.mixing_rate(), ring.mixing_rate(), 1e-9) << n;
    EXPECT_EQ(copy.groups(1), ring.groups(1));
  }
}

TEST(Topology, TakesDirectedMatrices) {
  constexpr int kWorkers = 9;
  Values matrix(std::size_t{kWorkers} * kWorkers);
  for (int i = 0; i < kWorkers; ++i) {
    matrix[(i * kWorkers) + i] = 0.75;
    matrix[(i * kWorkers) + ((i + 1) % kWorkers)] = 0.25;
  }
  const Topology topology = from_matrices({matrix}, kWorkers);
  const Exchange exchange = topology.exchange(5, 0);
  EXPECT_EQ(exchange.receives_from, std::vector{1});
  EXPECT_EQ(exchange.sends_to, std::vector{8});
  EXPECT_TRUE(exchange.group.empty());
  EXPECT_EQ(topology.matrix(0), matrix);
  const double angle =
      2 * std::numbers::pi / kWorkers;  // A circulant's largest eigenvalue but one.
  EXPECT_NEAR(topology.mixing_rate(),
              std::hypot(0.75 + (0.25 * std::cos(angle)), 0.25 * std::sin(angle)), 1e-12);
}

TEST(Topology, SaysWhatIsWrong) {
  const Values half(4, 0.5);
  const auto with = [&](const Values& second) { return from_matrices({half, second}, 2); };
  EXPECT_REJECTS(with({0.5, 0.5, 0.5, 0.6}), "row 1 of topology[1] sums to 1.1");
  EXPECT_REJECTS(with({1, 0, 1, 0}), "column 0 of topology[1] sums to 2");
  EXPECT_REJECTS(with({2, -1, -1, 2}), "topology[1][0, 1] is -1");
  EXPECT_REJECTS(with({1, 0, NAN, 1}), "topology[1][1, 0] is nan");
  EXPECT_REJECTS(with({0.5, 0.5}), "topology[1] is 1 x 2, but must be 2 x 2");
  EXPECT_REJECTS(from_matrices({{1, 0, 0, 1}}, 2), "rank 1 never hears from rank 0");
  EXPECT_REJECTS(from_matrices({}, 2), "at least one");
  EXPECT_REJECTS(parse_topology("star"), "topology is 'star'");
  EXPECT_REJECTS(Topology(kRing, 0), "has 0 workers");
  EXPECT_REJECTS(Topology(kRing, Topology::kMaxWorkers + 1), "from 1 to 262144");
  EXPECT_REJECTS(Topology(kRing, 5000).matrix(0), "at most 4096");
  EXPECT_REJECTS(Topology(kRing, 4).exchange(0, 4), "rank is 4");
  EXPECT_REJECTS(Topology(kRing, 4).exchange(-1, 0), "step is -1");
}

TEST(Buckets, HoldEveryElementOnceAmongItsOwnKindAndWithinTheLimit) {
  constexpr int kLimit = 1000;
  std::vector<TensorSize> tensors;
  tensors.reserve(200);
  for (int k = 0; k < 200; ++k) tensors.push_back({(k * k * 37) % 701, 2 << (k % 3), k % 2});
  std::vector<std::int64_t> covered(tensors.size());
  for (const Bucket& bucket : make_buckets(tensors, kLimit)) {
    const int width = tensors[bucket.pieces.at(0).tensor].element_bytes;
    std::int64_t offset = 0;
    for (const Piece& piece : bucket.pieces) {
      const TensorSize& tensor = tensors[piece.tensor];
      EXPECT_EQ(tensor.kind, bucket.kind);
      EXPECT_EQ(tensor.element_bytes, width);
      EXPECT_EQ(piece.begin, covered[piece.tensor]);
      EXPECT_EQ(piece.offset, offset);
      EXPECT_TRUE(piece.size == tensor.elements || tensor.elements * width > kLimit);
      covered[piece.tensor] += piece.size;
      offset += piece.size;
    }
    EXPECT_EQ(bucket.size, offset);
    EXPECT_LE(bucket.size * width, kLimit);
  }
  for (std::size_t k = 0; k < tensors.size(); ++k) EXPECT_EQ(covered[k], tensors[k].elements);
}

TEST(Buckets, CountPast32BitsAndRefuseWhatCannotBe) {
  const std::vector<TensorSize> tensors{{1}, {(std::int64_t{1} << 34) - 1}};
  const std::vector<Bucket> buckets = make_buckets(tensors, std::int64_t{1} << 35);
  ASSERT_EQ(buckets.size(), 2U);
  EXPECT_EQ(buckets[1].size, std::int64_t{1} << 33);
  EXPECT_REJECTS(make_buckets(tensors, 3), "tensors[0] has elements of 4 bytes");
  EXPECT_REJECTS(make_buckets(tensors, 4), "more than 1048576 buckets");
  EXPECT_REJECTS(make_buckets(std::vector<TensorSize>{{-1}}, 4), "tensors[0] has -1 elements");
}

}  // namespace
}  // namespace longgrain::train
