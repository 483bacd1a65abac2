// What a job computes while its members stay.
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "hub/crew.hpp"
#include "hub/scratch.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

constexpr int kSteps = 5;

struct Shape {
  const char* name;
  int workers;
  int servers;
  int racks;
  int threads;
};

void PrintTo(const Shape& shape, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << shape.name;
}

// Returns the values, which must have the same bits on every worker.
template <class T>
Arrays<T> train_on(
    const Shape& shape, const train::Rule& rule,
    const std::function<void(JobOptions&)>& change = [](JobOptions&) {}, int slow_rank = -1) {
  Crew crew(shape.workers, shape.servers);
  crew.racks = shape.racks;
  crew.threads = shape.threads;
  change(crew.job);
  std::vector<Arrays<T>> results(shape.workers);
  crew.run([&](int rank) {
    Worker<T> worker(crew.options(rank));
    EXPECT_FALSE(worker.hub.joined_late());
    EXPECT_TRUE(worker.values == initial_values<T>(0));
    std::set<int> racks;
    double shares = 0;
    for (const Member& member : worker.hub.status().members) {
      racks.insert(member.rack);
      shares += member.worker == (shape.servers == 0) ? member.share : 0;
    }
    EXPECT_EQ(std::ssize(racks), std::max(shape.racks, 1));
    EXPECT_NEAR(shares, 1, 1e-9);
    for (int step = 1; step <= kSteps; ++step) {
      if (rank == slow_rank) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const StepReport report = worker.step(rule);
      EXPECT_EQ(report.steps, step);
      EXPECT_EQ(report.ranks, first_ranks(shape.workers));
    }
    results[rank] = worker.values;
  });
  EXPECT_EQ(std::ranges::count(results, results[0]), shape.workers);
  return results[0].empty() ? OneProcess<T>::zeros() : results[0];
}

struct HubShape : testing::TestWithParam<Shape> {
  Shape shape = GetParam();
  std::vector<Ranks> rosters{kSteps, first_ranks(shape.workers)};
};

TEST_P(HubShape, EqualsOneProcessOnTheJoinedBatch) {
  const Rules optimizers{train::Sgd{},
                         train::Sgd{.momentum = 0.8, .dampening = 0.1, .maximize = true},
                         train::Sgd{.momentum = 0.9, .weight_decay = 0.1, .nesterov = true},
                         train::Adam{.weight_decay = 0.1, .decoupled = false},
                         train::Adam{.weight_decay = 0.1},
                         train::Adam{.weight_decay = 0.1, .window = 2}};
  for (const train::Rule& rule : optimizers) {
    SCOPED_TRACE(&rule - optimizers.data());
    EXPECT_LT(distance(train_on<double>(shape, rule), values_after(rosters, rule)),
              kRounding<double>);
    EXPECT_LT(distance(train_on<float>(shape, rule), values_after<float>(rosters, rule)),
              kRounding<float>);
  }
}

TEST_P(HubShape, WithBfloat16StaysNearAndAlike) {
  const auto round = [](JobOptions& job) { job.wire = Wire::kBfloat16; };
  const double gap =
      distance(train_on<float>(shape, kMomentum, round), values_after<float>(rosters));
  EXPECT_LT(gap, 0.02);
  EXPECT_GT(gap, kRounding<float>);
}

TEST_P(HubShape, InFixedOrderRepeatsBitForBitWhoeverIsSlow) {
  const auto fix = [](JobOptions& job) { job.fixed_order = true; };
  const Arrays<float> first = train_on<float>(shape, kMomentum, fix, 0);
  EXPECT_TRUE(first == train_on<float>(shape, kMomentum, fix, shape.workers - 1));
  EXPECT_LT(distance(first, values_after<float>(rosters)), kRounding<float>);
}

TEST_P(HubShape, OnlySumsIfGivenNoParameters) {
  Crew crew(shape.workers, shape.servers);
  crew.racks = shape.racks;
  crew.threads = shape.threads;
  const auto ramp = [](std::size_t size, double slope) {
    std::vector<float> values(size);
    for (std::size_t at = 0; at < size; ++at) values[at] = slope * at;
    return values;
  };
  crew.run([&](int rank) {
    Client<float> hub({{333}, {70}, {5}, {5}}, crew.options(rank));
    for (const Reduction reduction : {Reduction::kSum, Reduction::kMean}) {
      std::vector<float> all = ramp(333, rank + 1);
      std::vector<float> one(70);
      std::vector<float> none(5, -1);
      hub.begin(reduction);
      hub.push(0, all);
      if (rank == shape.workers - 1) hub.push(1, ramp(70, 6));
      hub.push(3, none);
      const std::array<float*, 4> out{all.data(), one.data(), none.data(), nullptr};
      EXPECT_EQ(hub.reduce(out, reduction).touched, (std::vector{true, true, false, true}));
      const double scale = reduction == Reduction::kSum ? 1 : 1.0 / shape.workers;
      const int sum = shape.workers * (shape.workers + 1) / 2;
      EXPECT_LT(distance(all, ramp(333, scale * sum)), kRounding<float>);
      EXPECT_LT(distance(one, ramp(70, scale * 6)), kRounding<float>);
      EXPECT_EQ(none, std::vector<float>(5, -1));
    }
    EXPECT_THROW(hub.step(Rules{train::Sgd{}}), std::invalid_argument);
  });
}

INSTANTIATE_TEST_SUITE_P(, HubShape,
                         testing::Values(Shape{"Alone", 1, 0, 0, 1}, Shape{"Flat", 3, 0, 0, 2},
                                         Shape{"FlatWithServers", 3, 2, 0, 1},
                                         Shape{"TwoPhase", 5, 0, 2, 1},
                                         Shape{"TwoPhaseWithServers", 4, 2, 2, 2}),
                         testing::PrintToStringParamName());

TEST(HubClient, CountsAMissingGradientAsZeroAndLeavesAnUnusedTensorAlone) {
  Crew crew(2);
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    OneProcess<double> one;
    const Rules rules(2, train::Adam{.lr = 0.1, .eps = 1, .weight_decay = 0.5});
    if (rank == 1) worker.hub.push(0, std::vector(kSizes[0], 3.0));
    EXPECT_EQ(worker.hub.step(rules).touched, (std::vector{true, false, false, false}));
    one.update(0, std::vector(kSizes[0], 1.5), rules[0]);
    worker.step(rules[0]);  // The other tensors' first update.
    one.step({0, 1}, rules[0]);
    EXPECT_LT(distance(worker.values, one.values), kRounding<double>);
  });
}

TEST(HubClient, EndsAStepAsItIsToldWhateverWasAnnounced) {
  Crew crew(2);
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    for (; worker.steps < 3; ++worker.steps) {
      worker.hub.begin(Rules(2, train::Sgd{.lr = 100}));
      worker.push_all();
      worker.hub.step(scheduled(kMomentum, worker.steps));
    }
    EXPECT_LT(distance(worker.values, values_after({3, {0, 1}})), kRounding<double>);
  });
}

TEST(HubClient, FollowsTheEldestsRules) {
  Crew crew(2);
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    for (int step = 0; step < 2; ++step) worker.step(rank == 0 ? kMomentum : train::Sgd{});
    EXPECT_LT(distance(worker.values, values_after({2, {0, 1}})), kRounding<double>);
  });
}

TEST(HubClient, ForgetsWhatIsDiscarded) {
  Crew crew(3);
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    for (int step = 0; step < 4; ++step) {
      if (rank == step || step == 3) {
        worker.hub.begin(scheduled(kMomentum, step));
        worker.hub.push(0, std::vector(kSizes[0], 1e6));
        worker.hub.discard();
      }
      worker.step();
    }
    EXPECT_LT(distance(worker.values, values_after({4, {0, 1, 2}})), kRounding<double>);
  });
}

TEST(HubClient, GathersBytesOfAnyLengthBetweenSteps) {
  const std::map<int, std::string> all{{0, ""}, {1, {"a\0b", 3}}, {2, std::string(600'000, 'x')}};
  Crew crew(3, 1);
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    for (int step = 1; step <= 2; ++step) {
      EXPECT_TRUE(worker.hub.gather(all.at(rank)) == all);
      EXPECT_EQ(worker.step().steps, step);
    }
  });
}

TEST(HubClient, GivesTheOptimizersStateAndTakesItBack) {
  const train::Adam rule{.window = 2};
  Crew crew(3);
  crew.threads = 2;
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    OneProcess<double> one;
    while (one.steps < 3) one.step(worker.step(rule).ranks, rule);
    State<double> state;
    if (rank > 0) {
      state = worker.hub.state();
      state.attachment = "of rank " + std::to_string(rank);
      EXPECT_EQ(state.steps, 3);
      for (const int tensor : {0, 1, 3}) {
        const TensorState<double>& held = state.tensors.at(tensor);
        EXPECT_EQ(held.values, worker.values[tensor]);
        EXPECT_LT(distance(held.first, one.first[tensor]), kRounding<double>);
        EXPECT_LT(distance(held.second, one.second[tensor]), kRounding<double>);
        EXPECT_LT(distance(held.window_mean, one.window_mean[tensor]), kRounding<double>);
        EXPECT_EQ(held.updates, 3);
      }
    }
    worker.step(rule);
    EXPECT_EQ(worker.hub.restore(rank > 0 ? &state : nullptr), "of rank 1");
    EXPECT_EQ(worker.steps = worker.hub.status().steps, 3);
    while (one.steps < 6) one.step(worker.step(rule).ranks, rule);
    EXPECT_LT(distance(worker.values, one.values), kRounding<double>);
  });
}

TEST(HubClient, ResumesFromAFileWithOtherMembers) {
  const Scratch scratch;
  Crew before(2, 1);
  before.run([&](int rank) {
    Worker worker(before.options(rank));
    worker.step();
    worker.step();
    if (rank == 1) worker.hub.save(scratch / "run.hub", "epoch 1");
    worker.step();
  });
  Crew after(3);
  after.job.chunk_bytes = 1000;
  after.run([&](int rank) {
    Worker worker(after.options(rank));
    EXPECT_THROW(worker.hub.load(scratch / "none"), std::invalid_argument);
    EXPECT_EQ(worker.hub.load(scratch / (rank == 2 ? "run.hub" : "none")), "epoch 1");
    worker.steps = worker.hub.status().steps;
    EXPECT_EQ(worker.step().steps, 3);
    EXPECT_LT(distance(worker.values, values_after({{0, 1}, {0, 1}, {0, 1, 2}})),
              kRounding<double>);
  });
}

TEST(HubClient, RefusesBadCallsAndChangesNothing) {
  using Bad = std::invalid_argument;
  Crew crew(1);
  Worker worker(crew.options(0));
  Client<double>& hub = worker.hub;
  const std::vector<double> one(1);
  State<double> state = hub.state();
  state.tensors.at(0).values.pop_back();
  EXPECT_THROW(hub.restore(&state), Bad);
  EXPECT_THROW(hub.restore(nullptr), Bad);
  EXPECT_THROW(hub.push(-1, one), Bad);
  EXPECT_THROW(hub.push(kTensors, one), Bad);
  EXPECT_THROW(hub.push(0, one), Bad);
  worker.push_all();
  EXPECT_THROW(hub.push(1, one), Bad);
  EXPECT_THROW(std::ignore = hub.gather("x"), Bad);
  EXPECT_THROW(hub.step(Rules{kMomentum}), Bad);
  EXPECT_THROW(hub.step(Rules(2, train::Sgd{.lr = NAN})), Bad);
  EXPECT_THROW(hub.reduce(std::vector<double*>(1), Reduction::kSum), Bad);
  hub.step(scheduled(kMomentum, 0));
  EXPECT_LT(distance(worker.values, values_after({{0}})), kRounding<double>);
  hub.close();
  hub.close();
  EXPECT_ANY_THROW(worker.step());
}

TEST(HubClient, RefusesWhatIsPastALimitAtOnce) {
  using Tensors = std::vector<Tensor<float>>;
  Crew crew(2);
  const auto refusal = [&](const Tensors& tensors, void (*change)(ClientOptions&)) {
    ClientOptions options = crew.options(0);
    change(options);
    return complaint_of<std::invalid_argument>([&] { const Client<float> hub(tensors, options); });
  };
  const auto of_options = [&](void (*change)(ClientOptions&)) { return refusal({{1}}, change); };
  const auto of_tensors = [&](const Tensors& all) { return refusal(all, [](ClientOptions&) {}); };
  float value = 0;
  EXPECT_SAYS(of_options([](auto& to) { to.rank = -1; }), "rank");
  EXPECT_SAYS(of_options([](auto& to) { to.job.workers = kMaxMembers + 1; }), "workers is 257");
  EXPECT_SAYS(of_options([](auto& to) { to.job.servers = kMaxMembers - 1; }), "servers is 255");
  EXPECT_SAYS(of_options([](auto& to) { to.job.backup_workers = 2; }), "backup_workers is 2");
  EXPECT_SAYS(of_options([](auto& to) { to.job.chunk_bytes = 255; }), "chunk_bytes is 255");
  EXPECT_SAYS(of_options([](auto& to) { to.job.timeout = NAN; }), "timeout");
  EXPECT_SAYS(of_options([](auto& to) { to.member.threads = kMaxThreads + 1; }), "threads is 65");
  EXPECT_SAYS(of_options([](auto& to) { to.member.store = nullptr; }), "store");
  EXPECT_SAYS(of_options([](auto& to) { to.member.interfaces = {"nothing9"}; }), "nothing9");
  EXPECT_SAYS(of_tensors({}), "tensors");
  EXPECT_SAYS(of_tensors(Tensors(kMaxTensors + 1)), "tensors");
  EXPECT_SAYS(of_tensors({{-1}}), "negative");
  EXPECT_SAYS(of_tensors({{INT64_MAX}}), "chunks");
  EXPECT_SAYS(of_tensors({{1, &value}, {1}}), "tensor");
}

}  // namespace
}  // namespace longgrain::hub
