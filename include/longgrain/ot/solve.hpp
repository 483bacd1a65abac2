// Optimal transport: minimise <C, X> + h(X) over X >= 0 with X 1 = a and X' 1 = b.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/device.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "longgrain/ot/infeasible.hpp"
#include "longgrain/ot/regulariser.hpp"
#include "longgrain/ot/result.hpp"

namespace longgrain::ot {

/// The algorithm of a solve.
enum class Method : std::uint8_t {
  kAuto,       ///< Exact with no regulariser, and otherwise the fastest method for it.
  kDrot,       ///< Douglas-Rachford splitting on a working set, to a relative gap of `tol`.
  kDrotDense,  ///< The same on the whole matrix, in the precision of the costs.
  kSinkhorn,   ///< For Entropic alone.
};

/// The method of a name: "auto", "drot", "drot-dense" or "sinkhorn". Throws std::invalid_argument
/// otherwise.
[[nodiscard]] Method parse_method(std::string_view name);

/// The most rows plus columns that a problem may have.
constexpr std::int64_t kMaxNodes = std::int64_t{1} << 30;

/// The options of a transport solve.
///
/// `tol` is the relative gap at which to stop. By default the exact method has none, DROT has 1e-4
/// and Sinkhorn 1e-6. Their `max_iter` is none, 1,000,000 and 100,000.
struct Options : Controls {
  Method method = Method::kAuto;

  /// The result of a similar problem of the same shape. Only `u` and `v` need be filled in.
  const Result* warm_start = nullptr;

  /// The relative rounding error of the weights. Raise it if they were ever held in float32.
  double weight_precision = std::numeric_limits<double>::epsilon();

  /// The terms of h. WeightedL1 adds to any but Entropic, and Quadratic to GroupLasso or Capacity.
  std::vector<Regulariser> reg;

  /// Moves only this much, with X 1 <= a and X' 1 <= b. The totals of a and b may then differ.
  std::optional<double> mass;

  /// Needs Entropic. The totals of a and b may then differ.
  std::optional<Unbalanced> unbalanced;

  /// Runs on that GPU and not on the CPU. A cost matrix or points may then lie in its memory, and
  /// are read there. All other arguments, and the result, are in the host's memory.
  std::optional<CudaDevice> device;
};

/// Solves transport from the masses `a` to the masses `b` on a cost matrix. An infinite cost
/// forbids a pair. Empty weights mean uniform with total 1. The matrix is read in place if its rows
/// or its columns are contiguous, and copied otherwise.
///
/// Throws std::invalid_argument for bad input, Infeasible, OutOfMemory or Cancelled.
[[nodiscard]] Result solve(MatrixView<double> cost, std::span<const double> a = {},
                           std::span<const double> b = {}, const Options& options = {});
/// The same for float32 costs.
[[nodiscard]] Result solve(MatrixView<float> cost, std::span<const double> a = {},
                           std::span<const double> b = {}, const Options& options = {});

}  // namespace longgrain::ot
