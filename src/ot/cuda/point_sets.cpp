#include "ot/cuda/point_sets.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::cuda {
namespace {

constexpr device::Purpose kCopies{"a copy of x and y in float64",
                                  "use fewer points or coordinates"};

}  // namespace

template <class T>
PointSets read_point_sets(std::span<const NamedView<T>> given, Metric metric,
                          device::Stream& stream, Context& context) {
  const Index count = std::ssize(given);
  double coordinates = 0;  // With zero strides, too many for an Index.
  for (const NamedView<T>& set : given) {
    coordinates += static_cast<double>(set.view.rows) * static_cast<double>(set.view.columns);
  }
  PointSets read;
  read.storage =
      stream.allocate<double>(static_cast<Index>(std::min(coordinates, 0x1p60)), kCopies);
  const Staged<T> staged = stage(given, stream, context);
  const auto first_bad = stream.allocate<Node>(count);
  stream.fill(first_bad, 0x7f);  // More than kMaxNodes.

  std::vector<ReadingJob<T>> jobs;
  Index most_points = 0;
  Index most_coordinates = 0;
  Pointer<double> next = read.storage.data();
  for (const Entries<T>& set : staged.entries) {
    jobs.push_back({set, next, first_bad.data() + std::ssize(jobs)});
    read.sets.push_back({next, set.rows, set.columns});
    next = next + (set.rows * set.columns);
    most_points = std::max(most_points, set.rows);
    most_coordinates = std::max(most_coordinates, set.rows * set.columns);
  }
  const auto list = stream.upload(jobs);
  Index blocks = ceil_div(most_coordinates, WidenPoints<T>::kThreads);
  stream.launch(count * blocks, WidenPoints<T>{{list.data(), blocks}, coordinate_limit(metric)});
  if (metric == Metric::kCosine) {
    blocks = ceil_div(most_points, ScalePoints<T>::kThreads);
    stream.launch(count * blocks, ScalePoints<T>{{list.data(), blocks}});
  }
  read.first_bad = stream.download(first_bad);
  return read;
}

template <class T>
PointSets read_point_pair(MatrixView<T> x, MatrixView<T> y, Metric metric, device::Stream& stream,
                          Context& context) {
  check_cloud_shapes(x.rows, x.columns, y.rows, y.columns);
  const std::array<NamedView<T>, 2> given{{{x, "x"}, {y, "y"}}};
  for (const auto& [view, name] : given) {
    if (view.data == nullptr) reject(name, " has no data");
  }
  PointSets read = read_point_sets<T>(given, metric, stream, context);
  for (const Index set : {0, 1}) {
    if (read.is_good(set)) continue;
    const Index row = read.first_bad[set];
    check_point(stream.download(read.sets[set].coordinates + (row * x.columns), x.columns), metric,
                given.at(set).name, row);
  }
  return read;
}

template PointSets read_point_sets(std::span<const NamedView<float>>, Metric, device::Stream&,
                                   Context&);
template PointSets read_point_sets(std::span<const NamedView<double>>, Metric, device::Stream&,
                                   Context&);
template PointSets read_point_pair(MatrixView<float>, MatrixView<float>, Metric, device::Stream&,
                                   Context&);
template PointSets read_point_pair(MatrixView<double>, MatrixView<double>, Metric, device::Stream&,
                                   Context&);

}  // namespace longgrain::ot::cuda
