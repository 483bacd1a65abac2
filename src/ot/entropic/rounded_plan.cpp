#include "ot/entropic/rounded_plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/entropic/top_up.hpp"

namespace longgrain::ot::entropic {
namespace {

class Rounder {
 public:
  Rounder(Dual& dual, const Survey& survey, std::optional<double> bound_eps, RowPasses& passes)
      : dual_(&dual), survey_(&survey), passes_(&passes) {
    if (!dual.has_plain_columns() || std::ranges::count(dual.columns.share, 0) > 0) {
      settle_columns(dual, passes);
    }
    gibbs_sums_ = settle_rows_and_sum(dual, passes);
    const std::vector<double> targets = dual.columns.marginal_shares();
    for (Index j = 0; j < passes.columns(); ++j)
      plan_.marginal_error += std::abs(gibbs_sums_[j] - targets[j]);
    choose_mass();
    fit_columns();
    if (bound_eps) plan_.bounding.emplace(dual).eps = *bound_eps;
    measure();
  }

  std::optional<RoundedPlan> finish(double most_freed) && {
    if (dual_->mass && !top_up(most_freed)) return std::nullopt;
    for (Index j = 0; j < passes_->columns(); ++j) {
      plan_.divergence += gibbs_sums_[j] * divergence_of_ratio(log_fit_[j]);
      plan_.form.column_shift[j] += dual_->eps * (log_fit_[j] + dual_->columns.log_share[j]);
    }
    for (Index i = 0; i < passes_->rows(); ++i) {
      plan_.form.row_shift[i] += dual_->eps * dual_->rows.log_share[i];
    }
    plan_.form.u = std::move(highs_.u);
    plan_.form.v = std::move(highs_.v);
    return std::move(plan_);
  }

 private:
  void choose_mass() {
    const auto& [rows, columns, eps, mass, partial] = *dual_;
    if (mass || columns.is_exact() || rows.is_exact()) {
      plan_.form.mass = mass.value_or(columns.is_exact() ? columns.total : rows.total);
      plan_.log_mass = std::log(plan_.form.mass);
    } else {
      plan_.log_mass = std::max(rows.log_mass(), -1e4);  // Such a mass underflows either way.
      plan_.form.mass = std::exp(plan_.log_mass);
    }
    log_gibbs_mass_ = rows.log_mass() - plan_.log_mass;
    plan_.form.eps = eps;
    plan_.form.row_offset = rows.offset;
    plan_.form.column_offset = columns.offset;
    const double lift = eps * ((rows.log_total - plan_.log_mass) + columns.log_total);
    for (const Wide& u : rows.potential) {
      highs_.u.push_back(u.high);
      plan_.form.row_shift.push_back(u.low + lift);
    }
    for (const Wide& v : columns.potential) {
      highs_.v.push_back(v.high);
      plan_.form.column_shift.push_back(v.low);
    }
  }

  [[nodiscard]] double cap(const Side& side, Index node) const {
    return side.share[node] * (side.total / plan_.form.mass);
  }

  // With soft rows, exact columns may be scaled up as well, and nothing is left to top up.
  void fit_columns() {
    const Side& columns = dual_->columns;
    for (Index j = 0; j < columns.size(); ++j) {
      const double log_sum = std::log(gibbs_sums_[j]) + log_gibbs_mass_;
      double log_fit = 0;
      if (!columns.is_soft() && gibbs_sums_[j] > 0) log_fit = std::log(cap(columns, j)) - log_sum;
      log_fit_.push_back(dual_->mass ? std::min(log_fit, 0.0) : log_fit);
      gibbs_sums_[j] = std::exp(log_sum);
      plan_.column_sums.push_back(std::exp(log_sum + log_fit_[j]));
    }
  }

  [[nodiscard]] std::vector<double> fitted_shifts() const {
    std::vector<double> shift = plan_.form.column_shift;
    for (std::size_t j = 0; j < shift.size(); ++j) shift[j] += dual_->eps * log_fit_[j];
    return shift;
  }

  void measure() {
    const Kernels& kernels = passes_->kernels();
    const std::vector<double> shift = fitted_shifts();
    std::vector<RowTotals> totals(passes_->rows());
    const GibbsRows gibbs(plan_.bounding ? *plan_.bounding : *dual_, kernels);
    passes_->for_each_row([&](const RowPasses::Row& row) {
      if (plan_.bounding) settle_far_row(*plan_.bounding, gibbs, row);
      const Index i = row.index;
      kernels.exponents(row.cost, highs_.u[i], highs_.v.data(), shift.data(), row.work,
                        passes_->columns());
      totals[i] =
          kernels.measure({row.work, plan_.form.row_shift[i], 1 / dual_->eps, dual_->rows.share[i],
                           dual_->rows.log_share[i], dual_->columns.share.data(),
                           dual_->columns.log_share.data(), row.cost, survey_->minima.u[i]},
                          passes_->columns());
    });
    AccurateSum cost;
    AccurateSum entropy;
    for (const RowTotals& row : totals) {
      plan_.row_sums.push_back(row.mass);
      cost.add(row.cost);
      entropy.add(row.entropy);
    }
    plan_.cost = cost.value();
    plan_.entropy = entropy.value();
  }

  // Multiplies the plan by `factor`.
  void shrink(double factor) {
    if (factor == 1) return;
    const double total = accurate_sum(plan_.row_sums);
    const double log_factor = std::log(factor);
    plan_.entropy = (factor * plan_.entropy) + (total * divergence_of_ratio(log_factor)) +
                    ((total - 1) * (factor - 1));
    plan_.cost *= factor;
    for (double& sum : plan_.row_sums) sum *= factor;
    for (double& sum : plan_.column_sums) sum *= factor;
    for (double& log_fit : log_fit_) log_fit += log_factor;
  }

  [[nodiscard]] std::vector<double> room(const Side& side, std::span<const double> sums,
                                         double factor, double most) const {
    std::vector<double> left(side.size());
    for (Index k = 0; k < side.size(); ++k) {
      left[k] = std::clamp(cap(side, k) - (factor * sums[k]), 0.0, most);
    }
    return left;
  }

  // The rounding error of the plan's exponents, and so the relative error of its entries.
  [[nodiscard]] double exponent_noise() const {
    double size = 16;
    for (const Side* side : {&dual_->rows, &dual_->columns}) {
      size += std::abs(side->log_total);
      for (Index k = 0; k < side->size(); ++k)
        size += side->share[k] * std::abs(side->potential[k].low) / dual_->eps;
    }
    return 4 * kEpsilon * size;
  }

  bool top_up(double most_freed) {
    const double noise = exponent_noise();
    if (const double total = accurate_sum(plan_.row_sums); total > 1 + noise) shrink(1 / total);
    const double total = accurate_sum(plan_.row_sums);
    if (total >= 1 - noise) return true;
    const double limit = 16 * std::max(survey_->spread, 4 * dual_->eps);
    for (int attempt = 0;; ++attempt) {
      const double freed = attempt == 0 ? 0 : std::ldexp(1 - total, 4 * attempt);
      if (!(freed < std::min(most_freed, 1.0))) break;
      const double missing = 1 - ((1 - freed) * total);
      TopUp flow(*passes_, highs_, room(dual_->rows, plan_.row_sums, 1 - freed, missing),
                 room(dual_->columns, plan_.column_sums, 1 - freed, missing));
      flow.run(missing - (noise / 2), limit);
      if (flow.moved() < missing - noise) continue;
      shrink(1 - freed);
      add_extra(flow.flows(missing));
      return true;
    }
    if (most_freed < 1) return false;
    shrink(0);
    add_extra(survey_->feasible_plan);
    return true;
  }

  void add_extra(std::vector<Arc> arcs) {
    const auto pair_of = [](const Arc& arc) { return std::pair{arc.row, arc.column}; };
    std::ranges::sort(arcs, {}, pair_of);
    for (auto at = arcs.begin(); at != arcs.end(); ++at) {
      if (const auto next = at + 1; next != arcs.end() && pair_of(*next) == pair_of(*at)) {
        next->flow += at->flow;
      } else {
        add_extra(*at);
      }
    }
  }

  void add_extra(const Arc& arc) {
    const auto& [i, j, cost, flow] = arc;
    double exponent = 0;
    passes_->kernels().exponents(&cost, highs_.u[i], &highs_.v[j], &plan_.form.column_shift[j],
                                 &exponent, 1);
    const double log_product = dual_->rows.log_share[i] + dual_->columns.log_share[j];
    const double log_gibbs = ((exponent + plan_.form.row_shift[i]) / dual_->eps) + log_product;
    const double before = std::exp(log_gibbs + log_fit_[j]);
    plan_.entropy += divergence(before + flow, log_product) - divergence(before, log_product);
    plan_.divergence += divergence(before + flow, log_gibbs) - divergence(before, log_gibbs);
    plan_.cost += flow * (cost - survey_->minima.u[i]);
    plan_.row_sums[i] += flow;
    plan_.column_sums[j] += flow;
    plan_.form.extra.push_back({i, j, flow});
  }

  Dual* dual_;
  const Survey* survey_;
  RowPasses* passes_;
  RoundedPlan plan_;
  Potentials highs_;
  std::vector<double> gibbs_sums_;  // The column sums of the dual's own plan.
  double log_gibbs_mass_ = 0;
  std::vector<double> log_fit_;  // Of the factor on each column.
};

}  // namespace

double divergence_of_ratio(double t) {
  if (t == -kInfinity) return 1;
  return std::abs(t) < 1e-5 ? t * t * (0.5 + (t / 3)) : (t * std::exp(t)) - std::expm1(t);
}

double divergence(double x, double log_y) {
  if (x == 0) return std::exp(log_y);
  const double t = std::log(x) - log_y;
  return t < 1 ? std::exp(log_y) * divergence_of_ratio(t) : (x * (t - 1)) + std::exp(log_y);
}

std::optional<RoundedPlan> round_plan(Dual& dual, const Survey& survey, double most_freed,
                                      std::optional<double> bound_eps, RowPasses& passes) {
  return Rounder(dual, survey, bound_eps, passes).finish(most_freed);
}

}  // namespace longgrain::ot::entropic
