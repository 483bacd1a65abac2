#include "ot/cuda/device_cost.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/cost/dense_sketch.hpp"
#include "ot/cuda/listing.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot::cuda {

template <class T>
DeviceCost<T>::DeviceCost(std::unique_ptr<Panels<T>> panels, std::vector<double> row_offsets,
                          device::Stream& stream)
    : panels_(std::move(panels)),
      offsets_(std::move(row_offsets)),
      stream_(&stream),
      device_offsets_(stream.upload(offsets_)),
      u_(stream.allocate<double>(panels_->rows())),
      v_(stream.allocate<double>(panels_->columns())) {}

template <class T>
void DeviceCost<T>::run_ahead(const Pass& pass, Context& context) const {
  // A partial problem's potentials go on past ours, to its border.
  if (!pass.u.empty()) stream_->upload(u_.data(), pass.u.first(rows()));
  if (!pass.v.empty()) stream_->upload(v_.data(), pass.v.first(columns()));
  if (pass.kind == Pass::kListing) {
    listed_ = list(context);
  } else if (pass.kind == Pass::kRowTransform) {
    rows_ = search(Side::kRows, pass, 0, context);
  } else if (pass.kind == Pass::kColumnTransform) {
    columns_ = search(Side::kColumns, pass, 0, context);
  } else {
    rows_ = search(Side::kRows, pass, pass.pricing->per_row, context);
    const bool columns_want_any = std::ranges::max(pass.pricing->column_limits) > -kInfinity;
    columns_ = columns_want_any ? search(Side::kColumns, pass, pass.pricing->per_column, context)
                                : Found{};
  }
}

template <class T>
Slacks<T> DeviceCost<T>::slacks(Side side, Index first, Entries<T> panel) const {
  if (side == Side::kRows) return {panel, device_offsets() + first, {}, v_.data()};
  return {panel, {}, device_offsets(), u_.data()};
}

template <class T>
auto DeviceCost<T>::search(Side side, const Pass& pass, int wanted, Context& context) const
    -> Found {
  const device::Array<double>& own = side == Side::kRows ? u_ : v_;
  wanted = std::min(wanted, kHands);
  const auto least_slacks = stream_->allocate<double>(own.size());
  const auto candidates = stream_->allocate<Candidate>(own.size() * wanted);
  panels_->for_each(side, [&](Index first, Entries<T> panel) {
    BestPartners<T> job{.slacks = slacks(side, first, panel),
                        .wanted = wanted,
                        .least_slacks = least_slacks.data() + first,
                        .candidates = candidates.data() + (first * wanted)};
    if (pass.pricing != nullptr) {
      job.node_potentials = own.data() + first;
      job.jitter = pass.pricing->jitter;
      job.seed = scramble((2 * pass.pricing->seed) + static_cast<unsigned>(side)) + first;
    }
    stream_->launch(ceil_div(panel.rows, kNodesInBlock), job);
    stream_->wait();
    context.monitor.poll();
  });
  return {wanted, stream_->download(least_slacks), stream_->download(candidates)};
}

template <class T>
auto DeviceCost<T>::list(Context& context) const -> Listed {
  Listed listed{.starts = {0}};
  panels_->for_each(Side::kRows, [&](Index first, Entries<T> panel) {
    context.monitor.poll();
    Listing<T> listing({slacks(Side::kRows, first, panel), 1, u_.data() + first}, *stream_);
    const Index before = listed.starts.back();
    require_support_memory(before + listing.size());
    for (const Index end : std::span(listing.starts()).subspan(1)) {
      listed.starts.push_back(before + end);
    }
    const PairList pairs = listing.fetch();
    listed.pairs.append(pairs.columns, pairs.costs);
  });
  return listed;
}

template <class T>
void DeviceCost<T>::Found::offer(Range nodes, Shortlists& lists) const {
  for (Index node = nodes.begin; node < nodes.end; ++node) {
    for (const auto& [key, partner] : std::span(candidates).subspan(node * wanted, wanted)) {
      if (!(key < lists.limits()[node])) break;
      lists.offer(node, static_cast<Node>(partner), key);
    }
  }
}

template <class T>
void DeviceCost<T>::price(Range block, const PricingJob& job) const {
  rows_.offer(block, *job.rows);
  columns_.offer(columns_for(block), *job.columns);
  for (Index i = block.begin; i < block.end; ++i) {
    if (job.potentials->u[i] != kAbsent) job.transform[i] = rows_.least_slacks[i];
  }
}

template <class T>
void DeviceCost<T>::list_below(Index i, double /*u*/, std::span<const double> /*v*/,
                               PairList& pairs) const {
  const Range at{listed_.starts[i], listed_.starts[i + 1]};
  pairs.append(std::span(listed_.pairs.columns).subspan(at.begin, at.size()),
               std::span(listed_.pairs.costs).subspan(at.begin, at.size()));
}

template <class T>
std::vector<double> DeviceCost<T>::entries_at(std::span<const Pair> pairs) const {
  if (pairs.empty()) return {};
  const std::scoped_lock lock(gathering_);
  const auto wanted = stream_->upload(pairs);
  const auto entries = stream_->allocate<double>(wanted.size());
  panels_->gather(wanted.data(), wanted.size(), entries.data());
  return stream_->download(entries);
}

template <class T>
std::vector<double> DeviceCost<T>::entries_at(std::span<const Node> rows,
                                              std::span<const Node> columns) const {
  std::vector<Pair> pairs;
  pairs.reserve(rows.size() * columns.size());
  for (const Node i : rows) {
    for (const Node j : columns) pairs.push_back({i, j});
  }
  return entries_at(pairs);
}

template <class T>
void DeviceCost<T>::gather(std::span<Arc> arcs) const {
  std::vector<Pair> pairs(arcs.size());
  std::ranges::transform(arcs, pairs.begin(),
                         [](const Arc& arc) { return Pair{arc.row, arc.column}; });
  const std::vector<double> entries = entries_at(pairs);
  for (std::size_t k = 0; k < arcs.size(); ++k) arcs[k].cost = entries[k] - offsets_[arcs[k].row];
}

template <class T>
void DeviceCost<T>::transform_rows(Range block, std::span<const double> /*v*/,
                                   std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) u[i] = rows_.least_slacks[i];
}

template <class T>
void DeviceCost<T>::transform_columns(Range block, std::span<const double> /*u*/,
                                      std::span<double> v) const {
  const Range share = columns_for(block);
  for (Index j = share.begin; j < share.end; ++j) v[j] = std::min(v[j], columns_.least_slacks[j]);
}

template <class T>
CoarseProblem DeviceCost<T>::coarsen(std::span<const double> a, std::span<const double> b,
                                     Index rows, Index columns, Context& context) const {
  const auto all_of = [](Index count) { return nodes_with_mass(std::vector<double>(count, 1)); };
  const std::vector<Node> landmark_rows = sample_with_mass(a, kSketchSize);
  const std::vector<Node> landmark_columns = sample_with_mass(b, kSketchSize);
  const std::vector<double> tall = entries_at(all_of(std::ssize(a)), landmark_columns);
  const std::vector<double> wide = entries_at(landmark_rows, all_of(std::ssize(b)));
  const auto groups = [](MatrixView<double> to_landmarks, std::span<const double> masses,
                         Index count) {
    return cluster(sketch_rows(to_landmarks, masses, std::vector<double>(to_landmarks.columns, 1)),
                   count);
  };
  CoarseProblem coarse;
  context.for_both_sides(
      std::ssize(a), std::ssize(b),
      [&] {
        coarse.rows =
            groups(row_major(tall.data(), std::ssize(a), std::ssize(landmark_columns)), a, rows);
      },
      [&] {
        coarse.columns =
            groups(column_major(wide.data(), std::ssize(b), std::ssize(landmark_rows)), b, columns);
      });

  const std::vector<Node>& kept_rows = coarse.rows.representatives;
  const std::vector<Node>& kept_columns = coarse.columns.representatives;
  std::vector<double> offsets(kept_rows.size());
  std::ranges::transform(kept_rows, offsets.begin(), [this](Node i) { return offsets_[i]; });

  // The host makes a pass over so few entries in the time of one trip to the device.
  constexpr std::size_t kMostOnHost = std::size_t{1} << 16;
  if (kept_rows.size() * kept_columns.size() > kMostOnHost) {
    coarse.cost = std::make_unique<DeviceCost>(panels_->subset(kept_rows, kept_columns),
                                               std::move(offsets), *stream_);
    return coarse;
  }
  const std::vector<double> entries = entries_at(kept_rows, kept_columns);
  Buffer<double> storage(std::ssize(entries));
  std::ranges::copy(entries, storage.data());
  const auto view = row_major(storage.data(), std::ssize(kept_rows), std::ssize(kept_columns));
  coarse.cost = std::make_unique<DenseCost<double>>(view, std::move(offsets), context.isa,
                                                    std::move(storage));
  return coarse;
}

template class DeviceCost<float>;
template class DeviceCost<double>;

}  // namespace longgrain::ot::cuda
