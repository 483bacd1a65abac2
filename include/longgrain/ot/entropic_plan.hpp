#pragma once

#include <cstdint>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/matrix_view.hpp"

namespace longgrain::ot {

enum class Metric : std::uint8_t;

/// A dense plan, held as the few vectors that form it from the costs. Read it with `dense_plan` or
/// `barycentric_map`: its fields may change between releases.
///
///     X_ij = mass * (exp((u_i + v_j - C_ij + row_shift_i + column_shift_j) / eps) + extra_ij)
struct EntropicPlan {
  struct Entry {
    std::int64_t row = 0;
    std::int64_t column = 0;
    double share = 0;
  };

  double eps = 0;
  double mass = 0;
  std::vector<double> u;
  std::vector<double> v;
  std::vector<double> row_shift;
  std::vector<double> column_shift;
  std::vector<double> row_offset;  ///< If not empty, these are first taken out of C.
  std::vector<double> column_offset;
  std::vector<Entry> extra;  ///< The little that makes the marginals exact, sorted by row.
  std::uint64_t cost_checksum = 0;
};

/// Forms the plan in row-major order, from the matrix that was solved, in any layout. Throws
/// std::invalid_argument if that has changed. Of the controls it heeds `threads`, `progress` and
/// `cancelled`.
[[nodiscard]] std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<double> cost,
                                             const Controls& controls = {});
/// The same for float32 costs.
[[nodiscard]] std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<float> cost,
                                             const Controls& controls = {});
/// The same for the points and the metric of `solve_points`.
[[nodiscard]] std::vector<double> dense_plan(const EntropicPlan& plan, MatrixView<double> x,
                                             MatrixView<double> y, Metric metric,
                                             const Controls& controls = {});

/// The barycentric map of an entropic plan, found without forming that plan. It takes the matrix
/// and the controls as `dense_plan` does, and gives what a sparse plan's map does.
[[nodiscard]] std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<double> cost,
                                                  MatrixView<double> targets,
                                                  const Controls& controls = {});
/// The same for float32 costs.
[[nodiscard]] std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<float> cost,
                                                  MatrixView<double> targets,
                                                  const Controls& controls = {});
/// The same for the points and the metric of `solve_points`.
[[nodiscard]] std::vector<double> barycentric_map(const EntropicPlan& plan, MatrixView<double> x,
                                                  MatrixView<double> y, Metric metric,
                                                  MatrixView<double> targets,
                                                  const Controls& controls = {});

}  // namespace longgrain::ot
