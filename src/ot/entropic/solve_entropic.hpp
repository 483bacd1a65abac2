#pragma once

#include <optional>
#include <span>

#include "base/context.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// Fills in all of the result but the summary, of which it sets the status and the method.
template <class T>
Result solve_entropic(MatrixView<T> cost, std::span<const double> a, std::span<const double> b,
                      double eps, const Options& options, Context& context);

// The same with no matrix. `kernel_bytes` replaces the usual limit on a stored kernel.
Result solve_entropic(const CloudPair& clouds, std::span<const double> a, std::span<const double> b,
                      double eps, const Options& options, Context& context,
                      std::optional<double> kernel_bytes = {});

}  // namespace longgrain::ot
