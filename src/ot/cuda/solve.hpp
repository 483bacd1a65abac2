// Solves whose passes over C, and whose steps, run on a device. The simplex and the proof are the
// host's, and see only a working set.
#pragma once

#include <memory>
#include <span>

#include "base/context.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/cuda/panels.hpp"

namespace longgrain::ot::cuda {

// As ot::solve. The matrix may be in the host's memory or in the device's.
template <class T>
Result solve_matrix(MatrixView<T> cost, std::span<const double> a, std::span<const double> b,
                    const Options& options, device::Stream& stream, Context& context);

// The same for distances: entries that are known to be valid, and that need no offsets.
template <class T>
Result solve_panels(std::unique_ptr<Panels<T>> panels, std::span<const double> a,
                    std::span<const double> b, const Options& options, device::Stream& stream,
                    Context& context);

}  // namespace longgrain::ot::cuda
