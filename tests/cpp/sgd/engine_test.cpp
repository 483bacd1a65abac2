#include "longgrain/sgd/engine.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/scramble.hpp"
#include "longgrain/base/errors.hpp"
#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

constexpr std::array kSchedules{Schedule::kLockFree, Schedule::kLocked, Schedule::kRoundRobin,
                                Schedule::kSynchronous, Schedule::kRepeatable};

// Term t is the sum over its `length` variables of (x_j - j % 7 - noise)^2 / 2, so that each
// variable's optimum is the mean of what its terms ask for.
class Means : public Terms {
 public:
  Means(Index terms, Index variables, Index length)
      : terms_(terms), variables_(variables), length_(length) {}

  [[nodiscard]] Index size() const override { return terms_; }
  void variables(Index term, std::vector<Index>& out) const override {
    for (Index k = 0; k < length_; ++k) out.push_back(variable(term, k));
  }
  [[nodiscard]] double value(Index term, std::span<const double> x) const override {
    double sum = 0;
    for (Index k = 0; k < length_; ++k) sum += std::pow(x[k] - wanted(term, k), 2) / 2;
    return sum;
  }
  void gradient(Index term, std::span<const double> x, std::span<double> out) const override {
    for (Index k = 0; k < length_; ++k) out[k] = x[k] - wanted(term, k);
  }

  [[nodiscard]] double optimum() const {
    std::vector<double> sums(variables_);
    std::vector<double> counts(variables_);
    double squares = 0;
    for (Index term = 0; term < terms_; ++term) {
      for (Index k = 0; k < length_; ++k) {
        sums[variable(term, k)] += wanted(term, k);
        ++counts[variable(term, k)];
        squares += wanted(term, k) * wanted(term, k);
      }
    }
    for (Index j = 0; j < variables_; ++j) squares -= sums[j] * sums[j] / std::max(counts[j], 1.0);
    return squares / 2;
  }

 private:
  [[nodiscard]] Index variable(Index term, Index k) const {
    return (scrambled_below(~term, variables_) + (k * (variables_ / length_))) % variables_;
  }
  [[nodiscard]] double wanted(Index term, Index k) const {
    return static_cast<double>(variable(term, k) % 7) + scrambled_fraction((term * length_) + k);
  }

  Index terms_;
  Index variables_;
  Index length_;
};

Options on_threads(int threads, Schedule schedule = Schedule::kLockFree) {
  Options options;
  options.threads = threads;
  options.schedule = schedule;
  return options;
}

// Adds 1 to each variable of a term, so the variables count the steps that reached them.
class Counting final : public StepsOf<Counting> {
 public:
  explicit Counting(const Terms& terms) : terms_(terms) {}

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    std::vector<Index> touched;
    variables(*terms, part, touched);
    for (const Index variable : touched) view.add(view.at(variable, 1), 1);
  }
  void variables(Index term, int /*part*/, std::vector<Index>& out) override {
    terms_.variables(term, out);
  }

 private:
  const Terms& terms_;
};

TEST(Shuffle, IsAPermutationThatDependsOnItsKey) {
  for (const Index count : {1, 2, 3, 8, 100, 8191, 8192, 8199, 16384}) {
    std::vector<Index> order(count);
    std::vector<Index> other(count);
    Shuffle(count, 1).read(0, order);
    Shuffle(count, 2).read(0, other);
    EXPECT_TRUE(count < 8 || order != other) << count;
    std::ranges::sort(order);
    std::iota(other.begin(), other.end(), 0);
    EXPECT_EQ(order, other) << count;
  }
}

TEST(Scheduler, ThreadsTakeEachStepOnceAndKeepTheChangesToCopies) {
  // With few variables each thread has a replica. With many it has a table of the common ones.
  for (const Index variables : {40, 6000}) {
    const Means terms(6000, 40, 2);
    Counting counting(terms);
    std::vector<double> expected(variables);
    for (Index term = 0; term < terms.size(); ++term) {
      counting.step(&term, 0, OwnView{expected.data()});
    }
    std::vector<double> usage;
    for (const double count : expected) usage.insert(usage.end(), 2, count);
    const Workload workload{.terms = terms.size(),
                            .variables = variables,
                            .term_size = 2,
                            .overhead = 1e4,
                            .usage = usage,
                            .all_squares = 12000,
                            .gain = 0.1};
    for (const Schedule schedule : kSchedules) {
      const Options options = on_threads(3);
      Context context(options);
      std::vector<double> counts(variables);
      Scheduler scheduler(workload, counts, schedule, context);
      scheduler.run(counting, 0);
      EXPECT_EQ(scheduler.parts(), 3) << to_string(schedule);
      EXPECT_EQ(counts, expected) << to_string(schedule) << ", " << variables;
    }
  }
}

TEST(Minimize, ThreadsReachTheOptimumUnderEverySchedule) {
  const Means terms(3000, 2000, 8);
  for (const Schedule schedule : kSchedules) {
    std::vector<double> x(2000);
    Options options = on_threads(2, schedule);
    options.tol = 2e-3;
    options.decay = 0.7;
    const Report report = minimize(terms, x, options);
    EXPECT_EQ(report.summary.status, Status::kConverged) << to_string(schedule);
    EXPECT_EQ(report.summary.threads, 2);
    EXPECT_GE(report.objective, terms.optimum());
    EXPECT_LT(report.objective, 1.02 * terms.optimum()) << to_string(schedule);
    if (schedule == Schedule::kLocked) {
      EXPECT_EQ(report.staleness.most, 0);
    } else if (schedule == Schedule::kSynchronous || schedule == Schedule::kRepeatable) {
      EXPECT_GT(report.staleness.mean, 1);
    }
  }
}

TEST(Minimize, ThreadsRepeatExactlyForASeed) {
  for (const Index variables : {400, 5000}) {
    const Means terms(4000, variables, 8);
    const auto solve = [&](std::uint64_t seed) {
      std::vector<double> x(variables);
      Options options = on_threads(3, Schedule::kRepeatable);
      options.seed = seed;
      options.step = 0.1;
      options.max_iter = 2;
      EXPECT_GT(minimize(terms, x, options).staleness.most, 0);
      return x;
    };
    EXPECT_EQ(solve(1), solve(1));
    EXPECT_NE(solve(1), solve(2));
  }
}

TEST(Minimize, ReportsTheConflictsOfAChain) {
  class Chain final : public Means {
   public:
    Chain() : Means(10, 11, 2) {}
    void variables(Index term, std::vector<Index>& out) const override {
      out.insert(out.end(), {term, term + 1});
    }
  };
  std::vector<double> x(11);
  const Conflicts conflicts = minimize(Chain(), x).conflicts;
  EXPECT_EQ(conflicts.largest_term, 2);
  EXPECT_DOUBLE_EQ(conflicts.variable_share, 0.2);
  EXPECT_DOUBLE_EQ(conflicts.overlap_share, 0.3);
}

TEST(Minimize, KeepsToAProjection) {
  class Capped final : public Means {
   public:
    Capped() : Means(200, 7, 1) {}
    void project(Index /*variable*/, std::span<double> block) const override {
      block[0] = std::min(block[0], 3.0);
    }
  };
  std::vector<double> x(7, 10);
  minimize(Capped(), x);
  EXPECT_NEAR(x[1], 1.5, 0.2);
  EXPECT_EQ(x[5], 3);
}

TEST(Minimize, NeverReturnsADivergedPoint) {
  const Means terms(500, 20, 2);
  std::vector<double> x(20);
  Options options;
  options.step = 50;
  EXPECT_THROW(minimize(terms, x, options), Diverged);
  EXPECT_EQ(x, std::vector<double>(20));
}

TEST(Minimize, StaysAtAKinkWhoseValueIsZero) {
  class Size final : public Terms {
   public:
    [[nodiscard]] Index size() const override { return 1; }
    void variables(Index /*term*/, std::vector<Index>& out) const override { out.push_back(0); }
    [[nodiscard]] double value(Index /*term*/, std::span<const double> x) const override {
      return std::abs(x[0]);
    }
    void gradient(Index /*term*/, std::span<const double> x, std::span<double> out) const override {
      out[0] = std::copysign(1, x[0]);
    }
  };
  std::vector<double> x(1);
  Options options;
  options.max_iter = 100;
  EXPECT_EQ(minimize(Size(), x, options).summary.status, Status::kConverged);
  EXPECT_EQ(x[0], 0);
}

TEST(Minimize, StopsAtItsLimits) {
  const Means terms(500, 20, 2);
  std::vector<double> x(20);
  Options options;
  options.max_iter = 2;
  EXPECT_EQ(minimize(terms, x, options).summary.status, Status::kIterationLimit);
  options.time_limit = 0;
  EXPECT_EQ(minimize(terms, x, options).summary.status, Status::kTimeLimit);
  options.cancelled = [] { return true; };
  EXPECT_THROW(minimize(terms, x, options), Cancelled);
}

TEST(Minimize, ThreadsAllEndWhenATermThrows) {
  class Faulty final : public Means {
   public:
    Faulty() : Means(3000, 2000, 8) {}
    void gradient(Index term, std::span<const double> x, std::span<double> out) const override {
      if (term == 1234) throw std::range_error("no gradient");
      Means::gradient(term, x, out);
    }
  };
  for (const Schedule schedule : kSchedules) {
    std::vector<double> x(2000);
    Options options = on_threads(3, schedule);
    options.step = 0.1;
    EXPECT_THROW(minimize(Faulty(), x, options), std::range_error) << to_string(schedule);
  }
}

TEST(Minimize, RefusesBadTerms) {
  std::vector<double> x(10);
  EXPECT_THROW(minimize(Means(50, 20, 2), x), std::invalid_argument);  // Out of range.
  EXPECT_THROW(minimize(Means(50, 1, 2), x), std::invalid_argument);   // Listed twice.
  x[3] = NAN;
  EXPECT_THROW(minimize(Means(50, 10, 2), x), std::invalid_argument);
  EXPECT_THROW((void)parse_schedule("fast"), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::sgd
