#include "ot/cuda/device_cost.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"
#include "ot/cuda/listing.hpp"

namespace longgrain::ot::cuda {

template <class T>
DeviceCost<T>::DeviceCost(std::unique_ptr<Panels<T>> panels, std::vector<double> offsets,
                          device::Stream& stream)
    : DistantCost(std::move(offsets), panels->columns()),
      panels_(std::move(panels)),
      stream_(&stream),
      device_offsets_(stream.upload(row_offsets())),
      u_(stream.allocate<double>(panels_->rows())),
      v_(stream.allocate<double>(panels_->columns())) {}

template <class T>
void DeviceCost<T>::upload_potentials(const Pass& pass) const {
  stream_->upload(u_.data(), pass.u);
  stream_->upload(v_.data(), pass.v);
}

template <class T>
std::vector<double> DeviceCost<T>::run_transform(const Pass& pass, Context& context) const {
  upload_potentials(pass);
  return search(pass.rows_search() ? Side::kRows : Side::kColumns, pass, 0, context).least_slacks;
}

template <class T>
void DeviceCost<T>::run_pricing(const Pass& pass, Context& context) const {
  upload_potentials(pass);
  for_rows_ = search(Side::kRows, pass, pass.pricing->per_row, context);
  const bool columns_want_any = std::ranges::max(pass.pricing->column_limits) > -kInfinity;
  for_columns_ =
      columns_want_any ? search(Side::kColumns, pass, pass.pricing->per_column, context) : Found{};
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
auto DeviceCost<T>::run_listing(const Pass& pass, Context& context) const -> Listed {
  upload_potentials(pass);
  Listed listed;
  panels_->for_each(Side::kRows, [&](Index first, Entries<T> panel) {
    context.monitor.poll();
    Listing<T> listing({slacks(Side::kRows, first, panel), 1, u_.data() + first}, *stream_);
    const Index before = std::ssize(listed.pairs.columns);
    require_support_memory(before + listing.size());
    for (Index i = 0; i < panel.rows; ++i) {
      listed.rows.push_back({before + listing.starts()[i], before + listing.starts()[i + 1]});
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
  for_rows_.offer(block, *job.rows);
  for_columns_.offer(columns_for(block), *job.columns);
  for (Index i = block.begin; i < block.end; ++i) {
    if (job.potentials->u[i] != kAbsent) job.transform[i] = for_rows_.least_slacks[i];
  }
}

template <class T>
std::vector<double> DeviceCost<T>::entries_at(std::vector<Pair> pairs) const {
  const std::scoped_lock lock(gathering_);
  const auto wanted = stream_->upload(pairs);
  const auto entries = stream_->allocate<double>(wanted.size());
  panels_->gather(wanted.data(), wanted.size(), entries.data());
  return stream_->download(entries);
}

template <class T>
std::unique_ptr<CostSource> DeviceCost<T>::subset(std::span<const Node> rows,
                                                  std::span<const Node> columns,
                                                  std::vector<double> offsets) const {
  return std::make_unique<DeviceCost>(panels_->subset(rows, columns), std::move(offsets), *stream_);
}

template class DeviceCost<float>;
template class DeviceCost<double>;

}  // namespace longgrain::ot::cuda
