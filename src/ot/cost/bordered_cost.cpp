#include "ot/cost/bordered_cost.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/scramble.hpp"

namespace longgrain::ot {

BorderedCost::BorderedCost(std::unique_ptr<CostSource> inner)
    : inner_(std::move(inner)),
      last_row_(static_cast<Node>(inner_->rows())),
      last_column_(static_cast<Node>(inner_->columns())),
      offsets_(inner_->row_offsets().begin(), inner_->row_offsets().end()) {
  offsets_.push_back(0);
}

Range BorderedCost::inner_rows(Range block) const {
  return {std::min<Index>(block.begin, last_row_), std::min<Index>(block.end, last_row_)};
}

bool BorderedCost::holds_last_row(Range block) const {
  return block.begin <= last_row_ && last_row_ < block.end;
}

double BorderedCost::transform_last_row(std::span<const double> v) const {
  return -std::ranges::max(v.first(last_column_));
}

void BorderedCost::price(Range block, const PricingJob& job) const {
  const auto& [u, v] = *job.potentials;
  const auto offer = [&](Node i, Node j) {
    const double noise = scrambled_fraction(scramble(job.seed) + i + j);
    const double key = (-v[j] - u[i]) - (job.jitter * noise);
    if (key < job.rows->limits()[i]) job.rows->offer(i, j, key);
    if (key < job.columns->limits()[j]) job.columns->offer(j, i, key);
  };
  const Range inner = inner_rows(block);
  inner_->price(inner, job);
  for (auto i = static_cast<Node>(inner.begin); i < inner.end; ++i) {
    if (u[i] == kAbsent) continue;
    offer(i, last_column_);
    job.transform[i] = std::min(job.transform[i], -v[last_column_]);
  }
  if (!holds_last_row(block) || u[last_row_] == kAbsent) return;
  for (Node j = 0; j < last_column_; ++j) offer(last_row_, j);
  job.transform[last_row_] = transform_last_row(v);
}

void BorderedCost::list_below(Index row, double u, std::span<const double> v,
                              PairList& pairs) const {
  if (row < last_row_) inner_->list_below(row, u, v, pairs);
  const Range border = row < last_row_ ? Range{last_column_, columns()} : Range{0, last_column_};
  for (auto j = static_cast<Node>(border.begin); j < border.end; ++j) {
    if (-v[j] >= u) continue;
    pairs.columns.push_back(j);
    pairs.costs.push_back(0);
  }
}

void BorderedCost::gather(std::span<Arc> arcs) const {
  const auto is_inner = [this](const Arc& arc) {
    return arc.row != last_row_ && arc.column != last_column_;
  };
  // In one call, since each is a round trip if the costs are distant.
  std::vector<Arc> inner;
  inner.reserve(arcs.size());
  std::ranges::copy_if(arcs, std::back_inserter(inner), is_inner);
  inner_->gather(inner);
  for (auto next = inner.begin(); Arc& arc : arcs) {
    if (is_inner(arc)) {
      arc.cost = (next++)->cost;
    } else {
      arc.cost = arc.row == last_row_ && arc.column == last_column_ ? kInfinity : 0;
    }
  }
}

void BorderedCost::transform_rows(Range block, std::span<const double> v,
                                  std::span<double> u) const {
  const Range inner = inner_rows(block);
  inner_->transform_rows(inner, v, u);
  for (Index i = inner.begin; i < inner.end; ++i) u[i] = std::min(u[i], -v[last_column_]);
  if (holds_last_row(block)) u[last_row_] = transform_last_row(v);
}

void BorderedCost::transform_columns(Range block, std::span<const double> u,
                                     std::span<double> v) const {
  const Range inner = inner_rows(block);
  inner_->transform_columns(inner, u, v);
  for (Index i = inner.begin; i < inner.end; ++i)
    v[last_column_] = std::min(v[last_column_], -u[i]);
  if (!holds_last_row(block)) return;
  for (Index j = 0; j < last_column_; ++j) v[j] = std::min(v[j], -u[last_row_]);
}

CoarseProblem BorderedCost::coarsen(std::span<const double> a, std::span<const double> b,
                                    Index rows, Index columns, Context& context) const {
  CoarseProblem coarse =
      inner_->coarsen(a.first(last_row_), b.first(last_column_), rows - 1, columns - 1, context);
  if (!coarse.cost) return coarse;
  coarse.cost = std::make_unique<BorderedCost>(std::move(coarse.cost));
  if (coarse.bridge) coarse.bridge = std::make_unique<BorderedCost>(std::move(coarse.bridge));
  if (!coarse.rows.members.empty()) {
    coarse.rows.members.push_back(
        {last_row_, static_cast<Node>(coarse.rows.masses.size()), a.back()});
    coarse.columns.members.push_back(
        {last_column_, static_cast<Node>(coarse.columns.masses.size()), b.back()});
  }
  coarse.rows.representatives.push_back(last_row_);
  coarse.rows.masses.push_back(a.back());
  coarse.columns.representatives.push_back(last_column_);
  coarse.columns.masses.push_back(b.back());
  return coarse;
}

}  // namespace longgrain::ot
