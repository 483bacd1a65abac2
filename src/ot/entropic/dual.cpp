#include "ot/entropic/dual.hpp"

#include <algorithm>
#include <cmath>

namespace longgrain::ot::entropic {
namespace {

constexpr double kNegligibleExponent = -60;  // Even 2^30 such terms are lost in rounding.

double shift_of(const Side& side, Index node, double eps) {
  return side.potential[node].low + (eps * side.log_share[node]);
}

std::vector<double> high_parts(const Side& side) {
  std::vector<double> highs(side.size());
  std::ranges::transform(side.potential, highs.begin(), &Wide::high);
  return highs;
}

// One pass. Each part sums a column in units of one of its own terms, which is replaced whenever a
// far larger one turns up.
std::vector<double> column_excess(const Dual& dual, RowPasses& passes) {
  const Kernels& kernels = passes.kernels();
  const Index n = passes.columns();
  const double eps = dual.eps;
  const std::vector<double> high = high_parts(dual.columns);
  const std::vector<double> shift(n);
  std::vector peaks(passes.parts(), std::vector<double>(n, -kLargestCost));
  ColumnSums sums(passes.parts(), n);
  const auto raise = [eps](double& peak, double& sum, double to) {
    sum *= std::exp((peak - to) / eps);
    peak = to;
  };
  passes.for_each_row([&](const RowPasses::Row& row) {
    if (dual.rows.share[row.index] == 0) return;
    kernels.exponents(row.cost, dual.rows.potential[row.index].high, high.data(), shift.data(),
                      row.work, n);
    const double lift = shift_of(dual.rows, row.index, eps);
    const double headroom = 4 * eps;
    double* peak = peaks[row.part].data();
    double* sum = sums.of(row.part);
    for (Index j = 0; j < n; ++j) {
      const double exponent = row.work[j] + lift;
      if (exponent - peak[j] > headroom) raise(peak[j], sum[j], exponent);
      row.work[j] = exponent - peak[j];
    }
    kernels.exponentiate(row.work, 0, 1 / eps, kNegligibleExponent, n);
    const double one = 1;
    kernels.doubles.accumulate(row.work, 1, &one, sum, n);
  });
  std::vector<double> peak = peaks.front();
  for (const std::vector<double>& part : peaks) kernels.raise_peaks(part.data(), 0, peak.data(), n);
  for (int part = 0; part < passes.parts(); ++part) {
    for (Index j = 0; j < n; ++j) raise(peaks[part][j], sums.of(part)[j], peak[j]);
  }
  std::vector<double> excess(n);
  sums.drain(excess);
  for (Index j = 0; j < n; ++j) {
    excess[j] = (peak[j] + dual.columns.potential[j].low) +
                (eps * (std::log(excess[j]) + dual.rows.log_total));
  }
  return excess;
}

// The columns' log mass if they were settled now.
double log_mass_after(Side columns, std::span<const double> excess, double eps) {
  for (Index j = 0; j < columns.size(); ++j) columns.settle(j, excess[j], eps);
  return columns.log_mass();
}

// Adding t to u and taking it from v keeps the plan but not the penalties. Sinkhorn alone needs
// tau / eps steps to find the best t, at which both sides ask for the same mass.
void translate(Dual& dual, std::span<const double> excess) {
  Side& rows = dual.rows;
  if (rows.tau == 0 || dual.columns.tau == 0) return;
  for (Index i = 0; i < rows.size(); ++i) {
    if (rows.log_ratio[i] > -kInfinity)
      rows.log_ratio[i] = (rows.origin - rows.potential[i]) / rows.tau;
  }
  const double imbalance = rows.log_mass() - log_mass_after(dual.columns, excess, dual.eps);
  if (!std::isfinite(imbalance) || std::abs(imbalance) < 4 * kEpsilon) return;
  const double t = imbalance / ((1 / rows.tau) + (1 / (dual.columns.tau + dual.eps)));
  rows.origin += -t;
  dual.columns.origin += t;
}

}  // namespace

bool Dual::has_plain_columns() const {
  return rows.is_exact() && columns.is_exact() && std::ranges::none_of(columns.share, [](double q) {
           return q > 0 && q < 1e6 * kLightShare;
         });
}

GibbsRows::GibbsRows(const Dual& dual, const Kernels& kernels)
    : dual_(&dual), kernels_(&kernels), high_(high_parts(dual.columns)), shift_(high_.size()) {
  for (Index j = 0; j < dual.columns.size(); ++j) shift_[j] = shift_of(dual.columns, j, dual.eps);
}

GibbsRows::Softened GibbsRows::operator()(const RowPasses::Row& row, double cutoff,
                                          Node* places) const {
  const Wide own = dual_->rows.potential[row.index];
  const double eps = dual_->eps;
  Index count = std::ssize(high_);
  const double peak = std::max(-kLargestCost, kernels_->exponents(row.cost, own.high, high_.data(),
                                                                  shift_.data(), row.work, count));
  if (places != nullptr) {
    count = kernels_->select(row.work, std::nextafter(peak + (eps * cutoff), -kInfinity), places,
                             count);
  }
  const double sum = kernels_->exponentiate(row.work, peak, 1 / eps, cutoff, count);
  return {count, sum, (peak + own.low) + (eps * (std::log(sum) + dual_->columns.log_total)), peak};
}

std::vector<double> row_excess(const Dual& dual, RowPasses& passes) {
  const GibbsRows gibbs(dual, passes.kernels());
  std::vector<double> excess(passes.rows());
  passes.for_each_row([&](const RowPasses::Row& row) {
    excess[row.index] = gibbs(row, kNegligibleExponent).excess;
  });
  return excess;
}

void settle_rows(Dual& dual, RowPasses& passes) {
  const std::vector<double> excess = row_excess(dual, passes);
  for (Index i = 0; i < passes.rows(); ++i) dual.rows.settle(i, excess[i], dual.eps);
}

// A step leaves an error relative to its own length, which may be far more than eps.
void settle_far_row(Dual& dual, const GibbsRows& gibbs, const RowPasses::Row& row) {
  constexpr double kLongStep = 1e4;
  for (int step = 0; step < 2; ++step) {
    const double excess = gibbs(row, kNegligibleExponent).excess;
    dual.rows.settle(row.index, excess, dual.eps);
    if (std::abs(excess) < kLongStep * dual.eps) return;
  }
}

std::vector<double> settle_rows_and_sum(Dual& dual, RowPasses& passes) {
  const Index n = passes.columns();
  const GibbsRows gibbs(dual, passes.kernels());
  ColumnSums sums(passes.parts(), n);
  // The total is known only afterwards, so each part counts in units of its heaviest row so far.
  std::vector<double> log_unit(passes.parts(), -kLargestCost);
  passes.for_each_row([&](const RowPasses::Row& row) {
    const auto [count, sum, excess, peak] = gibbs(row, kLeastExponent);
    dual.rows.settle(row.index, excess, dual.eps);
    const double log_share = dual.rows.log_share[row.index] + dual.rows.log_ratio[row.index];
    if (sum == 0 || log_share <= -kLargestCost) return;
    double* part = sums.of(row.part);
    double& unit = log_unit[row.part];
    if (log_share > unit + 30) {
      const double factor = std::exp(unit - log_share);
      for (Index j = 0; j < n; ++j) part[j] *= factor;
      unit = log_share;
    }
    const double weight = std::exp(log_share - unit) / sum;
    passes.kernels().doubles.accumulate(row.work, 1, &weight, part, n);
  });
  const double largest_unit = std::ranges::max(log_unit);
  for (int part = 0; part < passes.parts(); ++part) {
    const double factor = std::exp(log_unit[part] - largest_unit);
    for (Index j = 0; j < n; ++j) sums.of(part)[j] *= factor;
  }
  std::vector<double> shares(n);
  sums.drain(shares);
  if (const double total = accurate_sum(shares); total > 0) {
    for (double& share : shares) share /= total;
  }
  return shares;
}

void settle_columns(Dual& dual, RowPasses& passes) {
  Side& columns = dual.columns;
  const std::vector<double> excess = column_excess(dual, passes);
  if (!dual.mass) {
    translate(dual, excess);
  } else if (columns.capped) {
    std::vector<double> at_origin(excess);
    for (Index j = 0; j < columns.size(); ++j)
      at_origin[j] -= columns.potential[j] - columns.origin;
    columns.origin += filling_level(at_origin, columns.share, *dual.mass / columns.total, dual.eps);
  }
  for (Index j = 0; j < columns.size(); ++j) columns.settle(j, excess[j], dual.eps);
}

}  // namespace longgrain::ot::entropic
