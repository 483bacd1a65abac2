#include "ot/ranks/sharded_cost.hpp"

#include <utility>

namespace longgrain::ot {
namespace {

template <class Value>
std::vector<Value> copy_of(std::span<const Value> values) {
  return {values.begin(), values.end()};
}

}  // namespace

template <class T>
ShardedCost<T>::ShardedCost(Shards<T>& shards, int level, std::vector<double> offsets,
                            Index columns)
    : DistantCost(std::move(offsets), columns), shards_(&shards), level_(level) {}

template <class T>
ShardedCost<T>::~ShardedCost() {
  if (level_ != Shards<T>::kFinest) shards_->drop_level(level_);
}

template <class T>
std::vector<double> ShardedCost<T>::run_transform(const Pass& pass, Context& /*context*/) const {
  return pass.rows_search() ? shards_->row_transform(level_, copy_of(pass.v))
                            : shards_->column_transform(level_, copy_of(pass.u));
}

template <class T>
auto ShardedCost<T>::run_listing(const Pass& pass, Context& /*context*/) const -> Listed {
  const std::vector<Arc> arcs = shards_->list_below(level_, {copy_of(pass.u), copy_of(pass.v)});
  Listed listed{std::vector<Range>(rows()),
                {std::vector<Node>(arcs.size()), std::vector<double>(arcs.size())}};
  for (Index at = 0; at < std::ssize(arcs); ++at) {
    Range& row = listed.rows[arcs[at].row];
    row = {row.size() > 0 ? row.begin : at, at + 1};
    listed.pairs.columns[at] = arcs[at].column;
    listed.pairs.costs[at] = arcs[at].cost;
  }
  return listed;
}

template <class T>
void ShardedCost<T>::run_pricing(const Pass& pass, Context& /*context*/) const {
  PricingRequest request = *pass.pricing;
  request.column_limits.resize(columns());
  shortlisted_ = shards_->shortlist(level_, {copy_of(pass.u), copy_of(pass.v)}, std::move(request));
}

template <class T>
void ShardedCost<T>::price(Range block, const PricingJob& job) const {
  job.rows->absorb(shortlisted_.rows, block);
  job.columns->absorb(shortlisted_.columns, columns_for(block));
  for (Index i = block.begin; i < block.end; ++i) job.transform[i] = shortlisted_.row_transform[i];
}

template <class T>
std::vector<double> ShardedCost<T>::entries_at(std::vector<Pair> pairs) const {
  return shards_->entries(level_, std::move(pairs));
}

template <class T>
std::unique_ptr<CostSource> ShardedCost<T>::subset(std::span<const Node> rows,
                                                   std::span<const Node> columns,
                                                   std::vector<double> offsets) const {
  const int level = shards_->add_level(level_, copy_of(rows), copy_of(columns));
  return std::make_unique<ShardedCost>(*shards_, level, std::move(offsets), std::ssize(columns));
}

template class ShardedCost<float>;
template class ShardedCost<double>;

}  // namespace longgrain::ot
