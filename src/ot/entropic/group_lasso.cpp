// A norm is the largest <Z_g, X_g> over directions Z_g in the unit ball. So for any such Z, the
// entropic problem with costs C + weight Z gives a lower bound, and its plan X is above that by
//
//     weight sum_g (|X_g| - <Z_g, X_g>).
//
// Each round moves Z toward X_g / |X_g|. A step of eps / (eps + weight) is mirror descent, and is
// safe since the norm's Hessian is below the entropy's. Nesterov's momentum, dropped whenever it
// points downhill, takes the square root of the number of rounds.
#include "ot/entropic/group_lasso.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/monitor.hpp"
#include "base/resources.hpp"
#include "base/summation.hpp"
#include "base/text.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {
namespace {

class Directions {
 public:
  Directions(MatrixView<double> cost, const EntropicGroupLasso& terms)
      : cost_(cost),
        terms_(terms),
        step_(terms.eps / (terms.eps + terms.weight)),
        z_(cost.rows * cost.columns),
        stepped_(z_.size()),
        scratch_(z_.size()),
        norms_((std::ranges::max(terms.labels) + 1) * cost.columns) {}

  // Until the next call of `aim_at`.
  MatrixView<double> linearised_cost() {
    for (Index i = 0, at = 0; i < cost_.rows; ++i) {
      for (Index j = 0; j < cost_.columns; ++j, ++at) {
        scratch_[at] = cost_(i, j) + (terms_.weight * z_[at]);
      }
    }
    return row_major(scratch_.data(), cost_.rows, cost_.columns);
  }

  // Finds the move to the plan's own directions, and returns the gap.
  double aim_at(std::span<const double> plan) {
    constexpr double kSmallestNorm = 1e-150;  // Below this the squares underflow.
    double gap = 0;
    with_norms(plan, [&](Index at, double norm) {
      scratch_[at] = norm > kSmallestNorm ? (plan[at] / norm) - z_[at] : 0;
      gap += plan[at] * scratch_[at];
    });
    return terms_.weight * gap;
  }

  void advance(std::span<const double> plan) {
    double slope = 0;
    for (std::size_t at = 0; at < z_.size(); ++at) {
      z_[at] += step_ * scratch_[at];
      slope += plan[at] * scratch_[at] * (z_[at] - stepped_[at]);
    }
    streak_ = slope > 0 ? streak_ + 1 : 0;
    const double momentum =
        std::min(streak_ / (streak_ + 3), (1 - std::sqrt(step_)) / (1 + std::sqrt(step_)));
    for (std::size_t at = 0; at < z_.size(); ++at) {
      const double drift = z_[at] - std::exchange(stepped_[at], z_[at]);
      z_[at] += momentum * drift;
    }
    with_norms(z_, [&](Index at, double norm) { z_[at] /= std::max(norm, 1.0); });
  }

 private:
  // Calls visit(place, the norm of its group) for each entry.
  template <class Visit>
  void with_norms(std::span<const double> matrix, const Visit& visit) {
    const Index columns = cost_.columns;
    std::ranges::fill(norms_, 0);
    for (Index i = 0, at = 0; i < cost_.rows; ++i) {
      double* norms = &norms_[terms_.labels[i] * columns];
      for (Index j = 0; j < columns; ++j, ++at) norms[j] += matrix[at] * matrix[at];
    }
    for (double& norm : norms_) norm = std::sqrt(norm);
    for (Index i = 0, at = 0; i < cost_.rows; ++i) {
      const double* norms = &norms_[terms_.labels[i] * columns];
      for (Index j = 0; j < columns; ++j, ++at) visit(at, norms[j]);
    }
  }

  MatrixView<double> cost_;
  EntropicGroupLasso terms_;
  double step_;
  double streak_ = 0;
  std::vector<double> z_;
  std::vector<double> stepped_;  // The last Z before its momentum.
  std::vector<double> scratch_;
  std::vector<double> norms_;
};

}  // namespace

GroupedPlan solve_entropic_group_lasso(MatrixView<double> cost, std::span<const double> a,
                                       std::span<const double> b, const EntropicGroupLasso& terms,
                                       const Controls& controls) {
  constexpr double kInnerTol = 1e-12;
  constexpr double kMatrices = 6;
  const auto is_label = [&](Index label) { return label >= 0 && label < cost.rows; };
  if (cost.rows == 0 || std::ssize(terms.labels) != cost.rows ||
      !std::ranges::all_of(terms.labels, is_label)) {
    reject("each of the ", cost.rows, " rows needs a label from 0 to under that");
  }
  require_memory(kMatrices * sizeof(double) * static_cast<double>(cost.rows * cost.columns),
                 "the entropic group lasso", "GroupLasso alone has a sparse plan");
  Monitor monitor(controls);
  const double enough = controls.tol.value_or(0) * (terms.eps + terms.weight) * accurate_sum(a);
  Options options;
  options.threads = controls.threads;
  options.cancelled = controls.cancelled;
  options.tol = kInnerTol;
  options.reg = {Entropic{terms.eps}};

  Directions directions(cost, terms);
  GroupedPlan found;
  Result latest;
  for (;;) {
    const MatrixView<double> linearised = directions.linearised_cost();
    latest = solve(linearised, a, b, options);
    options.warm_start = &latest;
    found.plan = dense_plan(latest.entropic_plan.value_or(EntropicPlan()), linearised, options);
    const double excess = directions.aim_at(found.plan);
    found.losses.push_back(latest.cost + excess);
    found.gap = excess + latest.gap;
    monitor.count(1);
    const bool settled = excess <= enough;
    found.converged = settled && latest.summary.status != Status::kIterationLimit;
    if (settled || monitor.exhausted()) return found;
    directions.advance(found.plan);
  }
}

}  // namespace longgrain::ot
