#include "ot/entropic/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace longgrain::ot::entropic {
namespace {

std::vector<double> units_of(const Side& columns) {
  std::vector<double> unit = columns.marginal_shares();
  for (double& share : unit) share = std::max(share, kLightShare);
  return unit;
}

std::vector<double> headroom_of(const Side& side, double eps) {
  std::vector<double> headroom(side.size(), kInfinity);
  for (Index k = 0; k < side.size() && side.capped; ++k) {
    headroom[k] = std::max(0.0, (side.origin - side.potential[k]) / eps);
  }
  return headroom;
}

// log(sum_k share_k exp(rate x_k)) / rate, which tends to the mean of x as the rate tends to 0.
double soft_mean(std::span<const double> share, std::span<const double> x, double rate) {
  AccurateSum sum;
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (share[k] > 0) sum.add(share[k] * (rate == 0 ? x[k] : std::expm1(rate * x[k])));
  }
  return rate == 0 ? sum.value() : std::log1p(sum.value()) / rate;
}

double mean_size(std::span<const double> share, std::span<const double> x) {
  double size = 0;
  for (std::size_t k = 0; k < x.size(); ++k) size += share[k] * std::abs(x[k]);
  return size;
}

// Returns the factor.
double normalise(std::span<double> masses) {
  const double total = accurate_sum(masses);
  const double factor = total > 0 ? 1 / total : 0;
  for (double& mass : masses) mass *= factor;
  return factor;
}

// Near 1 for a column too light for the kernel to know its mass.
double shortfall_ratio(double target, double mass) {
  return (target + kLightShare) / (mass + kLightShare);
}

}  // namespace

ScalingProblem::ScalingProblem(Dual& dual, KernelStore& store, double accuracy)
    : dual_(&dual),
      unit_(units_of(dual.columns)),
      kernel_(&store.absorb(dual, unit_, accuracy)),
      row_response_(dual.rows.response(dual.eps)),
      row_slack_(dual.eps / (dual.rows.tau + dual.eps)),
      column_softness_(dual.eps / dual.columns.tau),
      row_mass_(dual.rows.marginal_shares()),
      row_headroom_(headroom_of(dual.rows, dual.eps)),
      column_target_(dual.columns.capped ? dual.columns.share : dual.columns.marginal_shares()),
      column_headroom_(headroom_of(dual.columns, dual.eps)) {
  if (!dual.mass) return;
  const double moved = std::exp(dual.rows.log_mass() - std::log(*dual.mass));
  for (double& mass : row_mass_) mass *= dual.rows.capped ? moved : 1;
  for (double& target : column_target_) target *= dual.columns.total / *dual.mass;
}

void ScalingProblem::fit_row(Index i, double product, Evaluation& point) const {
  if (product == 0) return;
  const double room = dual_->rows.capped ? -dual_->rows.log_ratio[i] : 0;
  point.filling_y[i] = room - (row_response_ * std::log(product));
  point.y[i] = std::min(point.filling_y[i], row_headroom_[i]);
  point.row_factor[i] =
      row_mass_[i] * (dual_->rows.is_exact() ? 1 / product : std::exp(point.y[i]));
  point.row_mass[i] = point.row_factor[i] * product;
}

Evaluation ScalingProblem::evaluate(Scalings at) const {
  Evaluation point{.at = std::move(at)};
  point.y = point.filling_y = point.row_factor = point.row_mass =
      std::vector<double>(row_mass_.size());
  point.column_factor = point.column_mass = unit_;
  for (Index j = 0; j < columns(); ++j) point.column_factor[j] *= std::exp(point.at.x[j]);
  kernel_->sweep(
      point.column_factor,
      [&](Range block, double* products) {
        for (Index i = block.begin; i < block.end; ++i) {
          fit_row(i, products[i - block.begin], point);
          products[i - block.begin] = point.row_factor[i];
        }
      },
      point.column_mass);
  for (Index j = 0; j < columns(); ++j) point.column_mass[j] *= point.column_factor[j];
  point.target = column_target_;
  point.sinkhorn = point.at;
  add_row_terms(point);
  if (dual_->columns.capped) {
    add_capped_column_terms(point);
  } else {
    add_column_terms(point);
  }
  point.noise = 16 * kEpsilon *
                (1 + mean_size(point.row_mass, point.y) + mean_size(point.column_mass, point.at.x));
  return point;
}

void ScalingProblem::add_row_terms(Evaluation& point) const {
  const Side& rows = dual_->rows;
  if (rows.capped) {
    AccurateSum sum;
    for (Index i = 0; i < rows.size(); ++i) {
      sum.add((rows.share[i] * (rows.total / dual_->mass.value_or(1)) * point.y[i]) -
              point.row_mass[i]);
    }
    point.objective = sum.value();
    return;
  }
  if (row_response_ > 0) {
    point.objective = soft_mean(row_mass_, point.y, -row_slack_ / row_response_) / row_response_;
  } else {
    point.objective = -std::log(accurate_sum(point.row_mass));
  }
  if (!rows.is_soft()) return;
  const double factor = normalise(point.row_mass);
  for (double& row_factor : point.row_factor) row_factor *= factor;
  for (double& mass : point.column_mass) mass *= factor;
}

void ScalingProblem::add_column_terms(Evaluation& point) const {
  const std::vector<double>& x = point.at.x;
  const double response = dual_->columns.response(dual_->eps);
  point.objective += soft_mean(column_target_, x, -column_softness_);
  std::vector<double> next_mass = column_target_;
  for (Index j = 0; j < columns(); ++j) {
    const double ratio = shortfall_ratio(column_target_[j], point.column_mass[j]);
    point.sinkhorn.x[j] = response * (x[j] + std::log(ratio));
    if (column_softness_ == 0 || column_target_[j] == 0) continue;
    point.target[j] *= std::exp(-column_softness_ * x[j]);
    next_mass[j] *= std::exp(-column_softness_ * point.sinkhorn.x[j]);
  }
  if (column_softness_ > 0) {
    normalise(point.target);
    normalise(next_mass);
  }
  for (Index j = 0; j < columns(); ++j) {
    point.residual += std::abs(next_mass[j] - point.column_mass[j]);
  }
}

void ScalingProblem::add_capped_column_terms(Evaluation& point) const {
  const auto& [x, level] = point.at;
  AccurateSum objective;
  objective.add(level);
  std::vector<double> full(columns());    // The x that would fill each column,
  std::vector<double> excess(columns());  // and how far under the ceiling that is.
  for (Index j = 0; j < columns(); ++j) {
    objective.add(column_target_[j] * (x[j] - level));
    full[j] = x[j] + std::log(shortfall_ratio(column_target_[j], point.column_mass[j]));
    excess[j] = ceiling(j, level) - full[j];
  }
  point.objective += objective.value();
  const double rise = filling_level(excess, column_target_, 1, 1);
  point.sinkhorn.level += rise;
  for (Index j = 0; j < columns(); ++j) {
    point.sinkhorn.x[j] = std::min(full[j], ceiling(j, point.sinkhorn.level));
    const double next_mass = column_target_[j] * std::exp(point.sinkhorn.x[j] - full[j]);
    point.residual += std::abs(next_mass - point.column_mass[j]);
  }
}

Dual ScalingProblem::dual_at(const Evaluation& point) const {
  Dual dual = *dual_;
  for (Index i = 0; i < dual.rows.size(); ++i) dual.rows.potential[i] += dual.eps * point.y[i];
  for (Index j = 0; j < columns(); ++j) dual.columns.potential[j] += dual.eps * point.at.x[j];
  dual.columns.origin += dual.eps * point.at.level;
  return dual;
}

}  // namespace longgrain::ot::entropic
