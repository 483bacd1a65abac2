#include "ot/cuda/dense_tables.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/bucket_sort.hpp"
#include "ot/cuda/device_matrix.hpp"
#include "ot/cuda/kernels/matrix.hpp"
#include "ot/cuda/listing.hpp"
#include "ot/drot/dense_iterate.hpp"

namespace longgrain::ot::cuda {
namespace {

constexpr device::Purpose kDensePlan{kDensePlanName, kDensePlanWayOut};

// Long rows start on a cache line.
template <class T>
Index stride_for(Index columns) {
  constexpr Index kLine = 128 / sizeof(T);
  const Index unit = columns < 8 * kLine ? kPackWidth<T> : kLine;
  return ceil_div(columns, unit) * unit;
}

}  // namespace

template <class T>
DenseTables<T>::DenseTables(const DeviceCost<T>& cost, const Problem& problem,
                            const Penalty& penalty, Context& context)
    : source_(&cost),
      problem_(problem),
      penalty_(&penalty),
      context_(&context),
      stream_(cost.stream()),
      stride_(stride_for<T>(problem.columns())),
      row_starts_(problem.rows()) {
  const Index entries = problem.rows() * stride_;
  stream_->require_memory(
      static_cast<double>(entries) * sizeof(T) * (penalty.has_capacity() ? 3 : 2), kDensePlan);
  x_ = stream_->allocate<T>(entries, kDensePlan);
  cost_ = stream_->allocate<T>(entries, kDensePlan);
  const std::span<const Node> order = penalty.rows_in_order();
  for (Index place = 0; place < problem.rows(); ++place)
    row_starts_[order[place]] = place * stride_;
  if (!penalty.has_capacity()) return;
  const auto write_row = [&](Index place, std::span<T> row) {
    for (Node j = 0; j < stride_; ++j) row[j] = narrowed<T>(penalty.capacity(order[place], j));
  };
  capacity_ = upload_rows<T>(problem.rows(), stride_, kDensePlan, write_row, *stream_, context);
}

template <class T>
DenseState<T> DenseTables<T>::state() const {
  return {.x = x_.data(),
          .cost = cost_.data(),
          .capacity = capacity_.data(),
          .rows = problem_.rows(),
          .stride = stride_,
          .covered_rows = source_->rows(),
          .covered_columns = source_->columns(),
          .quadratic = penalty_->quadratic(),
          .group_weight = penalty_->group_weight()};
}

template <class T>
void DenseTables<T>::reduce_costs(const Potentials& origin) {
  std::vector<double> padded_v = origin.v;
  padded_v.resize(stride_, kAbsent);
  const auto u = stream_->upload(origin.u);
  const auto v = stream_->upload(padded_v);
  const auto row_starts = stream_->upload(row_starts_);
  const auto reduce = [&](Index i, Index j, Entries<T> block, Pointer<const double> offsets) {
    stream_->launch_for_each(
        block.rows * block.columns,
        ReduceCosts<T>{block, offsets, u.data() + i, v.data() + j, row_starts.data() + i,
                       std::numeric_limits<T>::max(), cost_.data() + j});
  };
  source_->panels().for_each(Side::kRows, [&](Index first, Entries<T> panel) {
    reduce(first, 0, panel, source_->device_offsets() + first);
    stream_->wait();
    context_->monitor.poll();
  });

  // The border costs nothing, but for its own pair. The padding counts as absent columns.
  const auto constants = stream_->upload(std::array{T{0}, std::numeric_limits<T>::infinity()});
  const Index m = source_->rows();
  const Index n = source_->columns();
  reduce(0, n, {constants.data(), m, stride_ - n, 0, 0}, {});
  reduce(m, 0, {constants.data(), problem_.rows() - m, n, 0, 0}, {});
  reduce(m, n, {constants.data() + 1, problem_.rows() - m, stride_ - n, 0, 0}, {});
}

template <class T>
void DenseTables<T>::set_plan(std::span<const Arc> plan) {
  std::vector<std::pair<Index, double>> flows;
  for (const Arc& arc : plan) flows.emplace_back(row_starts_[arc.row] + arc.column, arc.flow);
  std::ranges::sort(flows);
  std::vector<Index> places;
  std::vector<T> values;
  for (const auto& [place, flow] : flows) {
    if (places.empty() || places.back() != place) {
      places.push_back(place);
      values.push_back(0);
    }
    values.back() += static_cast<T>(flow);
  }
  const auto device_places = stream_->upload(places);
  const auto device_values = stream_->upload(values);
  stream_->fill(x_, 0);
  stream_->launch_for_each(
      std::ssize(places),
      ScatterEntries<T>{device_places.data(), device_values.data(), std::ssize(places), x_.data()});
}

template <class T>
std::vector<Arc> DenseTables<T>::support(Index most) const {
  const Entries<T> x{x_.data(), problem_.rows(), problem_.columns(), stride_, 1};
  device::Array<double> thresholds;
  const auto above = [&](double floor) {
    thresholds = stream_->upload(std::vector<double>(x.rows, -floor));
    return Listing<T>({{x}, -1, thresholds.data()}, *stream_);
  };
  // A regularised plan needs all of its entries, however many.
  Listing<T> listing = above(0);
  double floor = 0x1p-8 / static_cast<double>(most);
  while (problem_.penalty == nullptr && listing.size() > 2 * most) {
    listing = above(floor);
    floor *= 2;
  }
  require_support_memory(listing.size());
  const PairList found = listing.fetch();
  std::vector<Arc> arcs;
  arcs.reserve(listing.size());
  for (Index place = 0; const Node i : penalty_->rows_in_order()) {
    for (Index at = listing.starts()[place++]; at < listing.starts()[place]; ++at) {
      arcs.push_back({.row = i, .column = found.columns[at], .flow = found.costs[at]});
    }
  }
  return bucket_sort<Arc>(arcs, x.columns, [](const Arc& arc) { return arc.column; }).items;
}

template class DenseTables<float>;
template class DenseTables<double>;

}  // namespace longgrain::ot::cuda
