#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "base/index.hpp"
#include "longgrain/base/controls.hpp"
#include "longgrain/base/summary.hpp"

namespace longgrain {

// A solve's budget, progress and cancellation. Only the thread that called the solver may use it.
class Monitor {
 public:
  // Throws std::invalid_argument if a control is out of range. `controls` must outlive this.
  explicit Monitor(const Controls& controls);

  void set_default_max_iter(Index max_iter);
  void enter_stage(std::string_view stage) { progress_.stage = stage; }
  void record_gap(double relative_gap);
  void count(Index iterations) { progress_.iterations += counting_ ? iterations : 0; }

  // While this is off, as in work on a smaller problem, only time limits the work. Returns
  // what it was.
  bool set_counting(bool counting) { return std::exchange(counting_, counting); }

  // Whether someone has watched for long enough that a gap only for show is worth working out.
  [[nodiscard]] bool wants_gap() const;

  // Runs the callbacks if they are due, and may throw Cancelled.
  void poll();
  // For loops whose turns are too short to read the clock each time.
  void poll_every(Index period, Index turn) {
    if (turn % period == 0) poll();
  }

  // Polls, then returns how many of `wanted` iterations the budget still allows.
  Index allowance(Index wanted);
  bool exhausted() { return allowance(1) == 0; }

  // Which limit ran out. Meaningful once an allowance has fallen short.
  [[nodiscard]] Status limit_reached() const;
  [[nodiscard]] bool out_of_time() const {  // As of the latest poll.
    return controls_->time_limit && progress_.seconds >= *controls_->time_limit;
  }
  [[nodiscard]] Index iterations() const { return progress_.iterations; }
  [[nodiscard]] double seconds() const;

 private:
  const Controls* controls_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Index max_iter_;
  bool counting_ = true;
  double next_callback_ = 0;
  Progress progress_;
};

}  // namespace longgrain
