#include "ot/cuda/device_cost.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"
#include "ot/cost/distant.hpp"
#include "ot/cuda/listing.hpp"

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
  const auto subset = [this](std::span<const Node> kept_rows, std::span<const Node> kept_columns,
                             std::vector<double> offsets) {
    return std::make_unique<DeviceCost>(panels_->subset(kept_rows, kept_columns),
                                        std::move(offsets), *stream_);
  };
  const auto entries = [this](std::span<const Node> some_rows, std::span<const Node> some_columns) {
    return entries_at(some_rows, some_columns);
  };
  return coarsen_distant({offsets_, entries, subset}, a, b, rows, columns, context);
}

template class DeviceCost<float>;
template class DeviceCost<double>;

}  // namespace longgrain::ot::cuda
