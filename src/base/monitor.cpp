#include "base/monitor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/team.hpp"
#include "base/text.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain {

Monitor::Monitor(const Controls& controls)
    : controls_(&controls),
      max_iter_(controls.max_iter.value_or(std::numeric_limits<Index>::max())) {
  if (controls.threads && (*controls.threads < 1 || *controls.threads > Team::kMaxThreads)) {
    reject("threads is ", *controls.threads, ", but must be from 1 to ", Team::kMaxThreads);
  }
  require_nonnegative("tol", controls.tol.value_or(0));
  if (max_iter_ < 0) reject("max_iter is ", max_iter_, ", but must be at least 0");
  if (controls.time_limit && (std::isnan(*controls.time_limit) || *controls.time_limit < 0)) {
    reject("time_limit is ", *controls.time_limit, ", but must be at least 0 seconds");
  }
}

void Monitor::set_default_max_iter(Index max_iter) {
  max_iter_ = controls_->max_iter.value_or(max_iter);
}

void Monitor::record_gap(double relative_gap) {
  progress_.relative_gap = std::min(relative_gap, progress_.relative_gap.value_or(relative_gap));
}

bool Monitor::wants_gap() const {
  constexpr double kPatience = 0.25;
  return controls_->progress && counting_ && seconds() > kPatience;
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Monitor::poll() {
  constexpr double kCallbackPeriod = 0.1;
  progress_.seconds = seconds();
  if (progress_.seconds < next_callback_) return;
  next_callback_ = progress_.seconds + kCallbackPeriod;
  if (controls_->cancelled && controls_->cancelled()) throw Cancelled();
  if (controls_->progress) controls_->progress(progress_);
}

Index Monitor::allowance(Index wanted) {
  poll();
  if (out_of_time()) return 0;
  return counting_ ? std::clamp<Index>(max_iter_ - progress_.iterations, 0, wanted) : wanted;
}

Status Monitor::limit_reached() const {
  return out_of_time() && progress_.iterations < max_iter_ ? Status::kTimeLimit
                                                           : Status::kIterationLimit;
}

}  // namespace longgrain
