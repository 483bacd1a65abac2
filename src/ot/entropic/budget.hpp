#pragma once

#include <optional>

#include "ot/entropic/cost_rows.hpp"

namespace longgrain::ot::entropic {

// The monitor's limits, less the time that a feasible plan and its gap will take. A pass over all
// pairs can take seconds and cannot be cut short, so work starts only if its measured time is left.
class Budget {
 public:
  // Rounding and proof will take as long as `closing_passes` plain passes.
  explicit Budget(RowPasses& passes, std::optional<double> time_limit = {},
                  double closing_passes = 0);

  [[nodiscard]] Monitor& monitor() const { return passes_->context().monitor; }

  // Polls, and says whether there is room for so many iterations and plain passes.
  bool allows(Index iterations, double passes = 0);

  // Whether time is the reason for a refusal.
  [[nodiscard]] bool is_short_of_time() const { return short_of_time_; }
  [[nodiscard]] Status limit_reached() const;

  void record_iteration(double seconds) { iteration_seconds_ = seconds; }

  // Calls `preview` if someone is waiting for a gap, as long as such calls take little of the time.
  template <class Preview>
  void offer_preview(const Preview& preview) {
    if (!is_preview_due()) return;
    const double start = monitor().seconds();
    preview();
    next_preview_ = start + (kTimePerPreview * (monitor().seconds() - start));
  }

 private:
  static constexpr double kTimePerPreview = 6;

  [[nodiscard]] double seconds_for(double passes) const;
  [[nodiscard]] bool has_time_for(double seconds) const;
  [[nodiscard]] bool is_preview_due() const;

  RowPasses* passes_;
  double time_limit_;
  double closing_passes_;
  double first_guess_;  // The seconds of a pass, until one has been timed.
  double iteration_seconds_ = 0;
  std::optional<double> next_preview_;
  bool short_of_time_ = false;
};

}  // namespace longgrain::ot::entropic
