// The dual near the point at which a kernel was absorbed, as a concave function of the logarithms
// x of the column scalings. The rows are always at their best for x, and so is the translation.
// Masses here are shares of the plan's total, and the objective is in units of eps.
#pragma once

#include <span>
#include <vector>

#include "ot/entropic/gibbs_kernel.hpp"

namespace longgrain::ot::entropic {

struct Scalings {
  std::vector<double> x;
  double level = 0;  // The rise in the origin of capped columns.
};

// All that one pass over the kernel finds out.
struct Evaluation {
  Scalings at;
  std::vector<double> y;          // The logarithms of the row scalings.
  std::vector<double> filling_y;  // What they would be with no ceiling.
  // X_ij = row_factor_i K_ij column_factor_j
  std::vector<double> row_factor;
  std::vector<double> column_factor;
  std::vector<double> row_mass;
  std::vector<double> column_mass;
  std::vector<double> target;  // The mass that each column asks for, or its cap.

  double objective = 0;
  double noise = 0;     // A bound on the rounding error in it.
  Scalings sinkhorn;    // Where Sinkhorn's step leads.
  double residual = 0;  // How far that step moves the columns' mass, in the 1-norm.
};

class ScalingProblem {
 public:
  // Absorbs the dual, whose columns must be settled unless they are plain.
  ScalingProblem(Dual& dual, KernelStore& store, double accuracy);

  [[nodiscard]] Evaluation evaluate(Scalings at) const;

  [[nodiscard]] Dual dual_at(const Evaluation& point) const;

  // Moves the dual to that point, after which this problem is spent.
  void commit(const Evaluation& point) const { *dual_ = dual_at(point); }

  [[nodiscard]] GibbsKernel& kernel() const { return *kernel_; }
  [[nodiscard]] Index columns() const { return std::ssize(unit_); }

  // The most that x_j may be: infinite unless the columns are capped.
  [[nodiscard]] double ceiling(Index j, double level) const { return column_headroom_[j] + level; }

  // How far above its own ceiling y_i would have to be to fill row i.
  [[nodiscard]] double row_overshoot(const Evaluation& point, Index i) const {
    return point.filling_y[i] - row_headroom_[i];
  }

  // -dy_i / d log (K column_factor)_i, for a row that is under its ceiling.
  [[nodiscard]] double row_response() const { return row_response_; }

  // -d log target_j / dx_j
  [[nodiscard]] double column_softness() const { return column_softness_; }

 private:
  void fit_row(Index i, double product, Evaluation& point) const;
  void add_row_terms(Evaluation& point) const;
  void add_column_terms(Evaluation& point) const;
  void add_capped_column_terms(Evaluation& point) const;

  Dual* dual_;
  std::vector<double> unit_;
  GibbsKernel* kernel_;
  double row_response_;
  double row_slack_;  // 1 - row_response_, with all its digits.
  double column_softness_;
  std::vector<double> row_mass_;
  std::vector<double> row_headroom_;
  std::vector<double> column_target_;
  std::vector<double> column_headroom_;
};

}  // namespace longgrain::ot::entropic
