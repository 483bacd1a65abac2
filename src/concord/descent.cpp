// ISTA with a line search and momentum. F is a quadratic Q plus terms in single entries, which are
// the penalty and the logarithm. From a point y, with g the gradient of Q and h its curvature along
// each entry, a step of length t goes to
//
//   v = y - (t / h) g,   w_ij = v shrunk towards 0 by t l1 / h,   w_ii = (v + sqrt(v^2 + 4t/h)) / 2
//
// so the diagonal stays positive, and the units of the data do not matter. With d = w - y, it is
// taken if the quadratic bound holds: d . (g(w) - g(y)) <= sum h d^2 / t. No values of F are
// subtracted, so this test holds to the last digits. As g is linear, a step costs one product.
#include "concord/descent.hpp"

#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "concord/restriction.hpp"

namespace longgrain::concord {
namespace {

constexpr double kGrowth = 1.1;
constexpr Index kBatch = 1024;  // Sums go by batches, so they do not depend on the threads.

// An entry of W and its mirror, which are the same on the diagonal.
struct Pair {
  double penalty;  // On the diagonal, the ridge.
  double curvature;
  double inverse_curvature;
  std::int32_t upper;  // Places in the working set.
  std::int32_t lower;
};

struct State {
  double w;
  double gradient;
};

State ahead(State now, State before, double momentum) {
  return {now.w + (momentum * (now.w - before.w)),
          now.gradient + (momentum * (now.gradient - before.gradient))};
}

// Unlike std::clamp, it compiles to no branch. Those would be taken at random.
double within(double value, double low, double high) {
  return std::min(std::max(value, low), high);
}

struct Measures {
  double bend = 0;       // d . (g(w) - g(y))
  double length = 0;     // sum h d^2
  double alignment = 0;  // Of d with the move from the last point. If negative, momentum overshot.
  double quadratic = 0;  // 2 Q(w)
  double size = 0;       // sum h w^2, to which the rounding of Q is proportional.
  double residual = 0;   // Squared.
};

class Descent {
 public:
  Descent(const Problem& problem, WorkingSet& set, double l1)
      : job_(problem.job),
        is_s_given_(problem.table.covariance() != nullptr),
        set_(&set),
        restriction_(*job_, *problem.s, set.w.view(), true),
        ridge_(2 * problem.l2),
        product_(set.w.value.size()),
        pair_of_(set.w.value.size()) {
    const Graph& w = set.w;
    std::vector<std::int32_t> cursor(w.row_start);
    pairs_.reserve((w.value.size() + w.rows) / 2);
    for (Index row = 0; row < w.rows; ++row) {
      for (std::int32_t at = w.row_start[row]; at < w.row_start[row + 1]; ++at) {
        const Index column = w.column[at];
        if (column < row) continue;
        const double curvature = (problem.curvature(row) + problem.curvature(column)) / 2;
        if (column == row) {
          pairs_.push_back({problem.ridge(row), curvature, 1 / curvature, at, at});
        } else {
          const double penalty = l1 * problem.weights(row, column);
          pairs_.push_back({penalty, curvature, 1 / curvature, at, cursor[column]++});
        }
        pair_of_[at] = pair_of_[pairs_.back().lower] = static_cast<std::int32_t>(next_.size());
        next_.push_back({w.value[at], 0});
      }
      longest_ = std::max<Index>(longest_, w.row_start[row + 1] - w.row_start[row]);
    }
    current_ = previous_ = next_;
  }

  Outcome run(const Goal& goal) {
    Measures measures = evaluate(0);
    accept();
    // No row of the scaled Hessian adds up to more than this allows, so it needs no test.
    const double safe_step = 1 / static_cast<double>(longest_);
    double step = 1;
    double inertia = 1;
    for (Index iterations = 0;; ++iterations) {
      const double residual = std::sqrt(measures.residual);
      if (residual <= goal.tol && is_balanced()) return {Status::kConverged, iterations, residual};
      if (iterations >= goal.max_iter) return {Status::kIterationLimit, iterations, residual};
      if (job_->out_of_time()) return {Status::kTimeLimit, iterations, residual};

      const double next_inertia = (1 + std::sqrt(1 + (4 * inertia * inertia))) / 2;
      const double momentum = (inertia - 1) / next_inertia;
      for (;; step = std::max(safe_step, step / 2)) {
        propose(step, momentum);
        measures = evaluate(momentum);
        if (step * measures.bend <= measures.length || step <= safe_step) break;
      }
      accept();
      job_->context().monitor.count(1);
      inertia = measures.alignment < 0 ? 1 : next_inertia;
      // The Barzilai-Borwein guess, held back, since momentum needs steps that change slowly.
      const double guess = measures.bend > 0 ? measures.length / measures.bend : step;
      step = std::clamp(guess, step, kGrowth * step);
    }
  }

  void store_gradient() {
    set_->gradient = std::move(product_);
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      set_->gradient[pairs_[k].upper] = set_->gradient[pairs_[k].lower] = current_[k].gradient;
    }
  }

 private:
  template <class Task>
  void for_batches(const Task& task) {
    const Index batches = ceil_div(std::ssize(pairs_), kBatch);
    Context& context = job_->context();
    context.sweep(context.team.parts_for(batches, 2), batches, 8 * kBatch, [&](int, Range own) {
      for (Index batch = own.begin; batch < own.end; ++batch) {
        task(batch, Range{batch * kBatch, std::min(std::ssize(pairs_), (batch + 1) * kBatch)});
      }
    });
  }

  void propose(double step, double momentum) {
    for_batches([&](Index, Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        const Pair& pair = pairs_[k];
        const State y = ahead(current_[k], previous_[k], momentum);
        const double reach = step * pair.inverse_curvature;
        const double v = y.w - (reach * y.gradient);
        double w = v - within(v, -reach * pair.penalty, reach * pair.penalty);
        if (pair.upper == pair.lower) {
          const double root = std::sqrt((v * v) + (4 * reach));
          w = v > 0 ? (v + root) / 2 : 2 * reach / (root - v);
        }
        next_[k].w = w;
      }
    });
    // Each thread gathers its own rows. To scatter the mirrors would bounce lines between cores.
    std::vector<double>& matrix = set_->w.value;
    Context& context = job_->context();
    const int parts = context.team.parts_for(std::ssize(matrix), 8 * kBatch);
    context.sweep(parts, std::ssize(matrix), 2, [&](int, Range own) {
      for (Index at = own.begin; at < own.end; ++at) matrix[at] = next_[pair_of_[at]].w;
    });
  }

  Measures evaluate(double momentum) {
    restriction_.multiply(set_->w.value, product_);
    std::vector<Measures> batches(ceil_div(std::ssize(pairs_), kBatch));
    for_batches([&](Index batch, Range range) { batches[batch] = measure(range, momentum); });
    Measures all;
    for (const Measures& batch : batches) {
      all.bend += batch.bend;
      all.length += batch.length;
      all.alignment += batch.alignment;
      all.quadratic += batch.quadratic;
      all.size += batch.size;
      all.residual = std::max(all.residual, batch.residual);
    }
    constexpr double kRounding = 1e-11;
    const bool is_finite = std::isfinite(all.quadratic);
    if (is_s_given_ && (!is_finite || all.quadratic < -kRounding * all.size)) {
      reject("the objective is unbounded, because the covariance matrix is not positive ",
             "semidefinite; mend it, or use a larger l2");
    }
    if (!is_finite) reject("the objective overflowed; use a larger l1 or l2, or other units");
    return all;
  }

  // Where F falls for ever, W grows and the subgradient fades, so a small one proves nothing. Its
  // product with W has no scale: at a minimum, each row's sum of w g + penalty |w| is 1, and in a
  // row that runs away it tends to 0.
  [[nodiscard]] bool is_balanced() const {
    constexpr double kSlack = 0.1;
    const Graph& graph = set_->w;
    std::vector<double> sums(graph.rows);
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      const Pair& pair = pairs_[k];
      const auto [w, gradient] = current_[k];
      if (w == 0) continue;  // Its penalty may be infinite.
      double term = w * gradient;
      if (pair.upper != pair.lower) {
        term += pair.penalty * std::abs(w);
        sums[graph.column[pair.lower]] += term;
      }
      sums[graph.column[pair.upper]] += term;
    }
    return std::ranges::all_of(sums, [](double sum) { return std::abs(sum - 1) <= kSlack; });
  }

  Measures measure(Range range, double momentum) {
    constexpr double kTiny = std::numeric_limits<double>::min();
    Measures sums;
    for (Index k = range.begin; k < range.end; ++k) {
      const Pair& pair = pairs_[k];
      const double w = next_[k].w;
      double g = (product_[pair.upper] + product_[pair.lower]) / 2;
      double excess = 0;  // The smallest subgradient.
      double copies = 2;
      if (pair.upper == pair.lower) {
        g += pair.penalty * w;
        excess = g - (1 / w);
        copies = 1;
      } else {
        g += ridge_ * w;
        // The penalty's slope has the sign of w. At 0 it is anything between the two.
        excess = g + within(-g, std::copysign(pair.penalty, w - kTiny),
                            std::copysign(pair.penalty, w + kTiny));
      }
      next_[k].gradient = g;
      const State y = ahead(current_[k], previous_[k], momentum);
      const double d = w - y.w;
      sums.bend += copies * d * (g - y.gradient);
      sums.length += copies * d * pair.curvature * d;
      sums.alignment += copies * d * pair.curvature * (w - current_[k].w);
      sums.quadratic += copies * w * g;
      sums.size += copies * w * pair.curvature * w;
      sums.residual = std::max(sums.residual, excess * excess * pair.inverse_curvature);
    }
    return sums;
  }

  void accept() {
    std::swap(previous_, current_);
    std::swap(current_, next_);
  }

  Job* job_;
  bool is_s_given_;  // One made from samples is positive semidefinite.
  WorkingSet* set_;  // Its values are those of the latest proposal.
  Restriction restriction_;
  double ridge_;
  std::vector<double> product_;
  std::vector<std::int32_t> pair_of_;  // For each place in the working set.
  std::vector<Pair> pairs_;
  Index longest_ = 1;
  std::vector<State> next_;
  std::vector<State> current_;
  std::vector<State> previous_;
};

}  // namespace

Outcome descend(const Problem& problem, WorkingSet& set, const Goal& goal) {
  problem.job->context().monitor.enter_stage("descending");
  Descent descent(problem, set, goal.l1);
  const Outcome outcome = descent.run(goal);
  descent.store_gradient();
  return outcome;
}

}  // namespace longgrain::concord
