#include "ot/entropic/budget.hpp"

#include <algorithm>
#include <vector>

namespace longgrain::ot::entropic {
namespace {

// The work so far has been about one read of the costs, to which a pass adds its exponentials.
double guess_pass_seconds(const RowPasses& passes) {
  constexpr int kTrials = 3;
  const Monitor& monitor = passes.context().monitor;
  std::vector<double> row(passes.columns());
  double quickest = kInfinity;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = monitor.seconds();
    passes.kernels().exponentiate(row.data(), 1, 1, kLeastExponent, passes.columns());
    quickest = std::min(quickest, monitor.seconds() - start);
  }
  return monitor.seconds() + (quickest * static_cast<double>(passes.rows()) / passes.parts());
}

}  // namespace

Budget::Budget(RowPasses& passes, std::optional<double> time_limit, double closing_passes)
    : passes_(&passes),
      time_limit_(time_limit.value_or(kInfinity)),
      closing_passes_(closing_passes),
      first_guess_(guess_pass_seconds(passes)) {}

double Budget::seconds_for(double passes) const {
  return passes * passes_->latest_seconds().value_or(first_guess_);
}

bool Budget::has_time_for(double seconds) const {
  return monitor().seconds() + seconds + seconds_for(closing_passes_) < time_limit_;
}

bool Budget::allows(Index iterations, double passes) {
  if (monitor().allowance(iterations) < iterations) {
    short_of_time_ = monitor().limit_reached() == Status::kTimeLimit;
    return false;
  }
  if (has_time_for((static_cast<double>(iterations) * iteration_seconds_) + seconds_for(passes))) {
    return true;
  }
  short_of_time_ = true;
  return false;
}

Status Budget::limit_reached() const {
  return short_of_time_ ? Status::kTimeLimit : monitor().limit_reached();
}

// One that came just before the end would only take the time of the last iterations.
bool Budget::is_preview_due() const {
  const double seconds = seconds_for(closing_passes_);
  return monitor().wants_gap() && monitor().seconds() >= next_preview_.value_or(2 * seconds) &&
         has_time_for(3 * seconds);
}

}  // namespace longgrain::ot::entropic
