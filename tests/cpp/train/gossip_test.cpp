#include "longgrain/train/gossip.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <thread>

#include "base/scramble.hpp"
#include "comm/ranks.hpp"

namespace longgrain::train {
namespace {

using comm::Communicator;
using comm::on_ranks;
using Vector = std::vector<double>;

constexpr int kSize = 37;
constexpr int kSteps = 9;

double start_of(int rank, int at) { return scrambled_fraction((rank * kSize) + at); }

// Each rank is drawn to a target of its own, which moves.
double gradient_of(double x, int rank, int step, int at) {
  return x - scrambled_fraction(scramble((rank * 100) + step) + at);
}

Rule rule_at(Rule rule, int step) {
  if (auto* sgd = std::get_if<Sgd>(&rule)) sgd->lr /= 1 + step;
  return rule;
}

// One parameter of one rank, by the recurrences themselves.
struct Plain {
  double first = 0;
  double second = 0;
  double window_mean = 0;

  double updated(double mixed, double gradient, const Rule& rule, int step) {
    if (const auto* sgd = std::get_if<Sgd>(&rule)) {
      first = (sgd->momentum * first) + gradient;
      return mixed - (sgd->lr * first);
    }
    const auto& adam = std::get<Adam>(rule);
    const auto window = static_cast<int>(adam.window);
    const int k = (step / window) + 1;
    const double m = std::lerp(gradient, first, adam.beta1) / (1 - std::pow(adam.beta1, k));
    const double v =
        std::lerp(gradient * gradient, second, adam.beta2) / (1 - std::pow(adam.beta2, k));
    window_mean += gradient / window;
    if ((step + 1) % window == 0) {
      first = std::lerp(window_mean, first, adam.beta1);
      second = std::lerp(window_mean * window_mean, second, adam.beta2);
      window_mean = 0;
    }
    return (mixed * (1 - (adam.lr * adam.weight_decay))) -
           (adam.lr * m / (std::sqrt(v) + adam.eps));
  }
};

// Every rank's final value of parameter `at`.
Vector simulated(const Topology& topology, const Rule& rule, int at) {
  Vector x(topology.workers(), start_of(0, at));
  std::vector<Plain> states(topology.workers());
  for (int step = 0; step < kSteps; ++step) {
    const Vector mixed = topology.mix(step, x);
    for (int rank = 0; rank < topology.workers(); ++rank) {
      const double gradient = gradient_of(x[rank], rank, step, at);
      x[rank] = states[rank].updated(mixed[rank], gradient, rule_at(rule, step), step);
    }
  }
  return x;
}

template <class T>
void expect_simulated(Communicator& group, const Topology& topology, const Rule& rule,
                      double tolerance) {
  SCOPED_TRACE(std::string(to_string(topology.kind())) + " on " + std::to_string(group.size()));
  std::vector<T> x(kSize);
  for (int at = 0; at < kSize; ++at) x[at] = static_cast<T>(start_of(group.rank(), at));
  Gossip<T> gossip(group, topology, x, {.bucket_bytes = 128});
  std::vector<T> gradient(kSize);
  for (int step = 0; step < kSteps; ++step) {
    for (int at = 0; at < kSize; ++at) {
      gradient[at] = static_cast<T>(gradient_of(x[at], group.rank(), step, at));
    }
    gossip.step(gradient, rule_at(rule, step));
    if (step == 3) std::ignore = gossip.mean();  // Which must not disturb the run.
  }

  const std::vector<T> mean = gossip.mean();
  double squares = 0;
  for (int at = 0; at < kSize; ++at) {
    const Vector expected = simulated(topology, rule, at);
    double centre = 0;
    for (const double value : expected) centre += value / group.size();
    for (const double value : expected) squares += std::pow(value - centre, 2) / group.size();
    EXPECT_NEAR(x[at], expected[group.rank()], tolerance);
    EXPECT_NEAR(mean[at], centre, tolerance);
  }
  EXPECT_NEAR(gossip.distance_from_mean(), std::sqrt(squares), 10 * tolerance);
}

const Sgd kSgd{.lr = 0.3, .momentum = 0.5};
const Adam kAccumAdam{.lr = 0.05, .weight_decay = 0.1, .window = 2};

TEST(GossipOnThreadsOrMpi, EqualsASerialSimulation) {
  using enum TopologyKind;
  on_ranks({1, 2, 3, 4, 7}, [](Communicator& group) {
    std::vector<int> nodes = {0, 1, 1, 2, 2, 2, 3};
    nodes.resize(group.size());
    for (const TopologyKind kind : {kComplete, kRing, kExponential, kAer}) {
      expect_simulated<double>(group, Topology(kind, nodes), kAccumAdam, 1e-12);
      expect_simulated<float>(group, Topology(kind, group.size()), kSgd, 1e-5);
    }
  });
}

TEST(GossipOnThreadsOrMpi, FollowsMatricesThatAreNotSymmetric) {
  on_ranks({3}, [](Communicator& group) {
    const Vector shift = {0.6, 0.4, 0, 0, 0.6, 0.4, 0.4, 0, 0.6};
    const Vector dense = {0.5, 0.3, 0.2, 0.2, 0.5, 0.3, 0.3, 0.2, 0.5};
    const std::array matrices = {row_major(shift.data(), 3, 3), row_major(dense.data(), 3, 3)};
    expect_simulated<double>(group, Topology(matrices), Adam{.lr = 0.05}, 1e-12);
  });
}

TEST(GossipOnThreadsOrMpi, ExchangesWhileTheCallerDoesSomethingElse) {
  on_ranks({2}, [](Communicator& group) {
    Vector x(100'000);
    Gossip<double> gossip(group, {TopologyKind::kComplete, 2}, x, {.bucket_bytes = 200'000});
    EXPECT_EQ(gossip.stats().traffic, comm::Traffic());
    gossip.step(Vector(x.size(), group.rank()), Sgd{.lr = 2});
    // The last bucket leaves only when the others have arrived, and nobody here asks for them.
    while (gossip.stats().traffic.bytes_sent < 800'000) std::this_thread::yield();
    EXPECT_EQ(gossip.stats().traffic, (comm::Traffic{4, 800'000, 4, 800'000}));
    gossip.step({}, MixOnly());
    EXPECT_EQ(x, Vector(x.size(), -1));
    EXPECT_EQ(gossip.stats().steps, 2);
  });
}

TEST(GossipOnThreadsOrMpi, EveryRankIsToldOfAMismatch) {
  on_ranks({4}, [](Communicator& group) {
    const Topology ring(TopologyKind::kRing, 4);
    const auto refusal = [&](std::size_t size, const Topology& topology,
                             std::int64_t bucket_bytes) {
      const bool odd_one = group.rank() == 2;
      Vector x(odd_one ? size : 5);
      return comm::message_of<std::invalid_argument>([&] {
        Gossip<double>(group, odd_one ? topology : ring, x, {odd_one ? bucket_bytes : 64});
      });
    };
    EXPECT_EQ(refusal(6, ring, 64), "the number of parameters is 6 on rank 2, but 5 on rank 0");
    EXPECT_EQ(refusal(5, ring, 32), "bucket_bytes is 32 on rank 2, but 64 on rank 0");
    EXPECT_EQ(refusal(5, {TopologyKind::kExponential, 4}, 64),
              "topology differs between ranks 0 and 2");
    EXPECT_EQ(refusal(5, {TopologyKind::kRing, 3}, 64),
              "topology has 3 workers on rank 2, but there are 4 ranks");
  });
}

TEST(GossipOnThreadsOrMpi, ARefusedStepChangesNothing) {
  on_ranks({2}, [](Communicator& group) {
    Vector x(3);
    const Vector ones(3, 1);
    Gossip<double> gossip(group, {TopologyKind::kRing, 2}, x);
    EXPECT_THROW(gossip.step(ones, Adam{.lr = -1}), std::invalid_argument);
    gossip.step(ones, Sgd{.lr = 1});
    EXPECT_THROW(gossip.step(Vector(2), Sgd()), std::invalid_argument);
    EXPECT_THROW(gossip.step(ones, Adam()), std::invalid_argument);
    gossip.step(ones, Sgd{.lr = 1, .momentum = 0.5, .dampening = 0.5});
    EXPECT_EQ(x, Vector(3, -2));
  });
}

}  // namespace
}  // namespace longgrain::train
