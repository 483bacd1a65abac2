#include "ot/cuda/points.hpp"

#include <utility>

#include "ot/cuda/open_stream.hpp"
#include "ot/cuda/point_panels.hpp"
#include "ot/cuda/solve.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::cuda {

template <class T>
Result solve_points(MatrixView<T> x, MatrixView<T> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options,
                    device::Stream& stream, Context& context) {
  PointSets pair = read_point_pair(x, y, metric, stream, context);
  return solve_panels(distance_panels(std::move(pair), norm_of(metric),
                                      panel_limits(x.columns, stream), stream, context),
                      a, b, options, stream, context);
}

template <class T>
Result solve_points(MatrixView<T> x, MatrixView<T> y, std::span<const double> a,
                    std::span<const double> b, Metric metric, const Options& options) {
  Context context(options);
  device::Stream stream = open_stream(options.device.value_or(CudaDevice{}));
  return solve_points(x, y, a, b, metric, options, stream, context);
}

template Result solve_points(MatrixView<float>, MatrixView<float>, std::span<const double>,
                             std::span<const double>, Metric, const Options&, device::Stream&,
                             Context&);
template Result solve_points(MatrixView<double>, MatrixView<double>, std::span<const double>,
                             std::span<const double>, Metric, const Options&, device::Stream&,
                             Context&);
template Result solve_points(MatrixView<float>, MatrixView<float>, std::span<const double>,
                             std::span<const double>, Metric, const Options&);
template Result solve_points(MatrixView<double>, MatrixView<double>, std::span<const double>,
                             std::span<const double>, Metric, const Options&);

}  // namespace longgrain::ot::cuda
