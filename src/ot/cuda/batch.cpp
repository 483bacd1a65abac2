#include "ot/cuda/batch.hpp"

#include <algorithm>
#include <utility>

#include "ot/batch_ledger.hpp"
#include "ot/cuda/kernels/distances.hpp"
#include "ot/cuda/matching.hpp"
#include "ot/cuda/open_stream.hpp"
#include "ot/cuda/point_sets.hpp"
#include "ot/cuda/points.hpp"
#include "ot/cuda/solve.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot::cuda {
namespace {

// Small matchings that go in one launch.
struct Group {
  std::vector<Index> positions;
  std::vector<Masses> masses;
  double largest_load = 0;
};

using Attempts = std::vector<std::optional<Result>>;

// What is bad about an argument is for the solve of its own problem to say.
template <class T>
bool is_readable(MatrixView<T> view, const device::Stream& stream) {
  if (view.data == nullptr) return false;
  try {
    static_cast<void>(stream.holds(view.data, ""));
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

// This and Clouds are the two kinds of batch. A problem's load counts the entries of its matrix,
// and more if its other memory or work is the greater.
template <class T>
struct Matrices {
  std::span<const BatchItem<T>> items;

  std::optional<Masses> masses(Index at, const Options& options, device::Stream& stream) const {
    const BatchItem<T>& item = items[at];
    if (!is_readable(item.cost, stream)) return std::nullopt;
    return matching_masses(item.cost.rows, item.cost.columns, item.a, item.b, options);
  }

  [[nodiscard]] double load(Index at) const {
    return static_cast<double>(items[at].cost.rows * items[at].cost.columns);
  }

  Attempts match(const Group& group, device::Stream& stream, Context& context) const {
    std::vector<NamedView<T>> costs;
    costs.reserve(group.positions.size());
    for (const Index at : group.positions) costs.push_back({items[at].cost, "cost"});
    return try_matchings<T>(stage<T>(costs, stream, context).entries, group.masses, stream,
                            context);
  }

  Result solve(Index at, const Options& options, device::Stream& stream) const {
    Context context(options);
    return solve_matrix(items[at].cost, items[at].a, items[at].b, options, stream, context);
  }
};

template <class T>
struct Clouds {
  std::span<const PointItem<T>> items;
  Metric metric;

  std::optional<Masses> masses(Index at, const Options& options, device::Stream& stream) const {
    const PointItem<T>& item = items[at];
    if (item.x.columns != item.y.columns || item.x.columns < 1 || !is_readable(item.x, stream) ||
        !is_readable(item.y, stream)) {
      return std::nullopt;
    }
    return matching_masses(item.x.rows, item.y.rows, item.a, item.b, options);
  }

  [[nodiscard]] double load(Index at) const {
    constexpr double kCopiesOfAPoint = 4;  // Both sets, as given and as read.
    constexpr double kStepsPerEntry = 32;  // They take about as long as matching it does.
    const auto size = static_cast<double>(items[at].x.rows);
    const auto dimensions = static_cast<double>(items[at].x.columns);
    return size * (size + (dimensions * (kCopiesOfAPoint + (size / kStepsPerEntry))));
  }

  Attempts match(const Group& group, device::Stream& stream, Context& context) const {
    std::vector<NamedView<T>> given;
    Index entries = 0;
    for (const Index at : group.positions) {
      given.insert(given.end(), {{items[at].x, "x"}, {items[at].y, "y"}});
      entries += items[at].x.rows * items[at].y.rows;
    }
    const PointSets read = read_point_sets<T>(given, metric, stream, context);
    const auto distances = stream.allocate<double>(entries, {"the distances"});
    std::vector<DistanceJob> jobs;
    std::vector<Entries<double>> costs;
    Index blocks = 0;
    Pointer<double> next = distances.data();
    for (Index set = 0; set < std::ssize(given); set += 2) {
      const Index size = read.sets[set].size;
      jobs.push_back({read.sets[set], read.sets[set + 1], norm_of(metric), next});
      costs.push_back({next, size, size, size});
      blocks = std::max(blocks, jobs.back().blocks());
      next = next + (size * size);
    }
    const auto list = stream.upload(jobs);
    stream.launch(list.size() * blocks, FormManyDistances{{list.data(), blocks}});
    Attempts attempts = try_matchings<double>(costs, group.masses, stream, context);
    for (Index k = 0; k < list.size(); ++k) {
      if (!read.is_good(2 * k) || !read.is_good((2 * k) + 1)) attempts[k].reset();
    }
    return attempts;
  }

  Result solve(Index at, const Options& options, device::Stream& stream) const {
    const PointItem<T>& item = items[at];
    Context context(options);
    return solve_points(item.x, item.y, item.a, item.b, metric, options, stream, context);
  }
};

// A group must fit in memory, and end soon enough for Ctrl-C and the time limit to be noticed.
double most_load(const device::Stream& stream) {
  constexpr double kLoadPerMultiprocessor = 0x1p21;
  return std::min(stream.free_bytes() / (2 * sizeof(double)),
                  kLoadPerMultiprocessor * stream.multiprocessors());
}

template <class Kind>
std::vector<Result> solve_all(const Kind& kind, const Options& options) {
  constexpr double kLeastLoad = 1024;  // Even a tiny problem takes a block.
  const Index size = std::ssize(kind.items);
  BatchLedger ledger(size, options);
  device::Stream stream = open_stream(options.device.value_or(CudaDevice{}));
  const auto options_for = [&](Index at) {
    return ledger.options_for(kind.items[at], ledger.context().team.size());
  };

  std::vector<bool> solved(size);
  Group group;
  const auto match_group = [&] {
    if (group.positions.empty()) return;
    Attempts attempts = kind.match(group, stream, ledger.context());
    for (Index k = 0; std::optional<Result>& attempt : attempts) {
      const Index at = group.positions[k++];
      solved[at] = attempt.has_value();
      if (attempt) ledger.record(at, std::move(*attempt));
    }
    group = {};
    ledger.poll();
  };
  const double limit = most_load(stream);
  for (Index at = 0; at < size; ++at) {
    std::optional<Masses> masses = kind.masses(at, options_for(at), stream);
    if (!masses) continue;
    const double load = std::max(kind.load(at), kLeastLoad);
    if (load > limit) continue;
    // Some launches give every problem as many blocks as the largest.
    const auto count = static_cast<double>(group.positions.size() + 1);
    if (count * std::max(group.largest_load, load) > limit) match_group();
    group.positions.push_back(at);
    group.masses.push_back(std::move(*masses));
    group.largest_load = std::max(group.largest_load, load);
  }
  match_group();

  for (Index at = 0; at < size; ++at) {
    if (solved[at]) continue;
    ledger.solve(at, options_for(at), true,
                 [&](const Options& own) { return kind.solve(at, own, stream); });
  }
  return ledger.take_results();
}

}  // namespace

template <class T>
std::vector<Result> solve_batch(std::span<const BatchItem<T>> items, const Options& options) {
  return solve_all(Matrices<T>{items}, options);
}

template <class T>
std::vector<Result> solve_batch(std::span<const PointItem<T>> items, Metric metric,
                                const Options& options) {
  return solve_all(Clouds<T>{items, metric}, options);
}

template std::vector<Result> solve_batch(std::span<const BatchItem<float>>, const Options&);
template std::vector<Result> solve_batch(std::span<const BatchItem<double>>, const Options&);
template std::vector<Result> solve_batch(std::span<const PointItem<float>>, Metric, const Options&);
template std::vector<Result> solve_batch(std::span<const PointItem<double>>, Metric,
                                         const Options&);

}  // namespace longgrain::ot::cuda
