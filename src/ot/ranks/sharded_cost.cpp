#include "ot/ranks/sharded_cost.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost/distant.hpp"

namespace longgrain::ot {
namespace {

// A partial problem's vectors go on past ours, to its border.
std::vector<double> leading(std::span<const double> values, Index count) {
  return {values.begin(), values.begin() + std::min(count, std::ssize(values))};
}

}  // namespace

template <class T>
ShardedCost<T>::ShardedCost(Shards<T>& shards, int level, std::vector<double> row_offsets,
                            Index columns)
    : shards_(&shards), level_(level), offsets_(std::move(row_offsets)), columns_(columns) {}

template <class T>
ShardedCost<T>::~ShardedCost() {
  if (level_ != Shards<T>::kFinest) shards_->drop_level(level_);
}

template <class T>
void ShardedCost<T>::run_ahead(const Pass& pass, Context& context) const {
  context.monitor.poll();
  Potentials given{leading(pass.u, rows()), leading(pass.v, columns())};
  if (pass.kind == Pass::kRowTransform) {
    transform_ = shards_->row_transform(level_, std::move(given.v));
  } else if (pass.kind == Pass::kColumnTransform) {
    transform_ = shards_->column_transform(level_, std::move(given.u));
  } else if (pass.kind == Pass::kPricing) {
    PricingRequest request = *pass.pricing;
    request.column_limits.resize(columns());
    shortlisted_ = shards_->shortlist(level_, std::move(given), std::move(request));
  } else {
    listed_ = shards_->list_below(level_, std::move(given));
    listed_rows_.assign(rows(), {});
    for (Index at = 0; at < std::ssize(listed_); ++at) {
      Range& row = listed_rows_[listed_[at].row];
      row = {row.size() > 0 ? row.begin : at, at + 1};
    }
  }
}

template <class T>
void ShardedCost<T>::price(Range block, const PricingJob& job) const {
  job.rows->absorb(shortlisted_.rows, block);
  job.columns->absorb(shortlisted_.columns, columns_for(block));
  for (Index i = block.begin; i < block.end; ++i) job.transform[i] = shortlisted_.row_transform[i];
}

template <class T>
void ShardedCost<T>::list_below(Index i, double /*u*/, std::span<const double> /*v*/,
                                PairList& pairs) const {
  for (const Arc& arc : std::span(listed_).subspan(listed_rows_[i].begin, listed_rows_[i].size())) {
    pairs.columns.push_back(arc.column);
    pairs.costs.push_back(arc.cost);
  }
}

template <class T>
void ShardedCost<T>::gather(std::span<Arc> arcs) const {
  if (arcs.empty()) return;
  std::vector<typename Shards<T>::Pair> pairs;
  pairs.reserve(arcs.size());
  for (const Arc& arc : arcs) pairs.push_back({arc.row, arc.column});
  const std::vector<double> entries = shards_->entries(level_, std::move(pairs));
  for (std::size_t k = 0; k < arcs.size(); ++k) arcs[k].cost = entries[k] - offsets_[arcs[k].row];
}

template <class T>
void ShardedCost<T>::transform_rows(Range block, std::span<const double> /*v*/,
                                    std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) u[i] = transform_[i];
}

template <class T>
void ShardedCost<T>::transform_columns(Range block, std::span<const double> /*u*/,
                                       std::span<double> v) const {
  const Range share = columns_for(block);
  for (Index j = share.begin; j < share.end; ++j) v[j] = std::min(v[j], transform_[j]);
}

template <class T>
CoarseProblem ShardedCost<T>::coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const {
  using Nodes = DistantMatrix::Nodes;
  const auto entries = [this](Nodes some_rows, Nodes some_columns) {
    std::vector<typename Shards<T>::Pair> pairs;
    for (const Node i : some_rows) {
      for (const Node j : some_columns) pairs.push_back({i, j});
    }
    return shards_->entries(level_, std::move(pairs));
  };
  const auto subset = [this](Nodes kept_rows, Nodes kept_columns, std::vector<double> offsets) {
    const int level = shards_->add_level(level_, {kept_rows.begin(), kept_rows.end()},
                                         {kept_columns.begin(), kept_columns.end()});
    return std::make_unique<ShardedCost>(*shards_, level, std::move(offsets),
                                         std::ssize(kept_columns));
  };
  return coarsen_distant({offsets_, entries, subset}, a, b, rows, columns, context);
}

template class ShardedCost<float>;
template class ShardedCost<double>;

}  // namespace longgrain::ot
