#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <vector>

#include "fixtures.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kRows = 150;
constexpr Index kColumns = 110;

// GroupLasso as a user would write it. Its conjugate is infinite outside a ball.
class OwnGroupLasso : public ColumnRegulariser {
 public:
  OwnGroupLasso(double weight, std::span<const std::int64_t> labels)
      : weight_(weight), labels_(labels) {}

  [[nodiscard]] double value(Entries entries, std::span<const double> x) const override {
    double sum = 0;
    for (const auto& [label, norm] : norms(entries, x)) sum += weight_ * norm;
    return sum;
  }

  void prox(Entries entries, std::span<double> x, double step) const override {
    const std::map<std::int64_t, double> found = norms(entries, x);
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double norm = found.at(labels_[entries.rows[k]]);
      x[k] *= norm > step * weight_ ? 1 - (step * weight_ / norm) : 0;
    }
  }

  [[nodiscard]] double conjugate(Entries entries, std::span<const double> z) const override {
    const auto outside = [this](const auto& group) { return group.second > weight_; };
    return std::ranges::any_of(norms(entries, z), outside) ? kInfinity : 0;
  }

 private:
  [[nodiscard]] std::map<std::int64_t, double> norms(Entries entries,
                                                     std::span<const double> x) const {
    EXPECT_TRUE(std::ranges::is_sorted(entries.rows));
    EXPECT_LT(entries.column, kColumns);
    std::map<std::int64_t, double> found;
    for (std::size_t k = 0; k < x.size(); ++k) found[labels_[entries.rows[k]]] += x[k] * x[k];
    for (auto& [label, squares] : found) squares = std::sqrt(squares);
    return found;
  }

  double weight_;
  std::span<const std::int64_t> labels_;
};

class Regularised : public testing::Test {
 protected:
  Regularised() {
    for (double& weight : a_) weight *= kTotal;
    for (double& weight : b_) weight *= kTotal;
    for (Index i = 0; i < kRows; ++i) labels_.push_back(-7 * ((i * i) % 5));
  }

  [[nodiscard]] Result solve_with(std::vector<Regulariser> reg, Method method,
                                  std::optional<double> mass = {}) const {
    Options options{{.threads = 2, .tol = kTol}, method};
    options.reg = std::move(reg);
    options.mass = mass;
    return solve(column_major(cost_.data(), kRows, kColumns), a_, b_, options);
  }

  [[nodiscard]] std::span<const std::int64_t> labels() const { return labels_; }

  static void expect_same_optimum(const Result& first, const Result& second) {
    for (const Result* result : {&first, &second}) {
      EXPECT_EQ(result->summary.status, Status::kConverged);
      EXPECT_LE(result->gap, kTol * result->value);
    }
    EXPECT_LE(first.value - first.gap, second.value);
    EXPECT_LE(second.value - second.gap, first.value);
  }

 private:
  static constexpr double kTotal = 30;
  static constexpr double kTol = 1e-4;
  std::vector<double> cost_ = random_values(kRows * kColumns, 1);
  std::vector<double> a_ = random_weights(kRows, 2);
  std::vector<double> b_ = random_weights(kColumns, 3);
  std::vector<std::int64_t> labels_;
};

TEST_F(Regularised, OwnRegulariserReachesTheOptimumOfTheBuiltInOne) {
  const OwnGroupLasso own(0.3, labels());
  const Result built_in = solve_with({GroupLasso{0.3, labels()}}, Method::kAuto);
  expect_same_optimum(solve_with({&own}, Method::kAuto), built_in);
  expect_same_optimum(solve_with({&own}, Method::kDrotDense), built_in);
  expect_same_optimum(solve_with({&own}, Method::kAuto, 20),
                      solve_with({GroupLasso{0.3, labels()}}, Method::kAuto, 20));
}

TEST_F(Regularised, ThreadedMethodsAgreeOnWidePlans) {
  const double limit = 0.004;
  const Capacity capacity{row_major(&limit, 1, 1)};
  const Result newton = solve_with({Quadratic{200}}, Method::kAuto);
  EXPECT_EQ(newton.summary.threads, 2);
  expect_same_optimum(newton, solve_with({Quadratic{200}}, Method::kDrot));
  for (const Regulariser& other : std::vector<Regulariser>{capacity, GroupLasso{1, labels()}}) {
    expect_same_optimum(solve_with({Quadratic{100}, other}, Method::kDrot),
                        solve_with({Quadratic{100}, other}, Method::kDrotDense));
  }
}

TEST_F(Regularised, TheSummaryNamesNewtonOnlyIfItRan) {
  EXPECT_EQ(solve_with({Quadratic{200}}, Method::kAuto).summary.method, "drot-newton");
  EXPECT_EQ(solve_with({Quadratic{1e-4}}, Method::kAuto).summary.method, "drot");
}

TEST_F(Regularised, OwnRegulariserThatBreaksItsContractIsAnError) {
  struct GivesNan final : OwnGroupLasso {
    using OwnGroupLasso::OwnGroupLasso;
    void prox(Entries /*entries*/, std::span<double> x, double /*step*/) const override {
      x[0] = std::numeric_limits<double>::quiet_NaN();
    }
  };
  const GivesNan broken(0.3, labels());
  const OwnGroupLasso own(0.3, labels());
  EXPECT_THROW((void)solve_with({&broken}, Method::kAuto), std::invalid_argument);
  EXPECT_THROW((void)solve_with({&own, Quadratic{1}}, Method::kAuto), std::invalid_argument);
  EXPECT_THROW((void)solve_with({&own, &own}, Method::kAuto), std::invalid_argument);
  EXPECT_THROW((void)solve_with({nullptr}, Method::kAuto), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::ot
