#pragma once

#include <span>

#include "base/context.hpp"
#include "device/stream.hpp"
#include "longgrain/ot/points.hpp"

namespace longgrain::ot::cuda {

// `ot::solve_points` on options.device. Each set may lie in its memory or in the host's.
template <class T>
Result solve_points(MatrixView<T> x, MatrixView<T> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options);

// The same on a stream that is open already.
template <class T>
Result solve_points(MatrixView<T> x, MatrixView<T> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options,
                    device::Stream& stream, Context& context);

}  // namespace longgrain::ot::cuda
