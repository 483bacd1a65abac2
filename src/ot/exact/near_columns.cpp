#include "ot/exact/near_columns.hpp"

#include <algorithm>
#include <cmath>

#include "base/scramble.hpp"

namespace longgrain::ot {

NearColumns::NearColumns(const CostSource& cost, const Potentials& potentials, double cost_scale,
                         int wanted, Context& context)
    : cost_(&cost),
      wanted_(wanted),
      least_reach_(cost_scale / 256),
      rows_(cost.rows()),
      columns_(cost.rows() * kLongest),
      costs_(columns_.size()),
      least_(cost.rows()) {
  constexpr int kTrials = 24;
  double reach = 2 * cost_scale;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto row = static_cast<Node>(scrambled_below(trial, cost.rows()));
    rows_[row].reach = reach;
    fill(row, potentials.u[row], potentials.v, scratch_);
    reach *= std::pow(rows_[row].reach / reach, 0.4);
  }
  context.sweep(context.parts_for_pass(cost.rows(), cost.columns()), cost.rows(), cost.columns(),
                [&](int, Range block) {
                  Scratch scratch;
                  for (auto row = static_cast<Node>(block.begin); row < block.end; ++row) {
                    rows_[row].reach = reach;
                    fill(row, potentials.u[row], potentials.v, scratch);
                  }
                });
}

void NearColumns::renew(Node row, std::span<const double> v, double best) {
  // The least slack lies between the floor and the best. If those are close, that saves a pass.
  const double spread = std::max(best - floor(row), 0.0);
  if (spread < reach(row) / 2) {
    least_[row] = best - (spread / 2);
  } else {
    cost_->transform_rows({row, row + 1}, v, least_);
  }
  fill(row, least_[row], v, scratch_);
  count_reading();
}

NearColumns::List NearColumns::below(Node row, double limit, std::span<const double> v) {
  read(row, limit, v, scratch_.pairs);
  count_reading();
  return {scratch_.pairs.columns, scratch_.pairs.costs};
}

void NearColumns::count_reading() {
  constexpr Index kWorkPerPair = 8;
  work_ += cost_->columns() + (kWorkPerPair * std::ssize(scratch_.pairs.columns));
}

void NearColumns::read(Node row, double limit, std::span<const double> v, PairList& pairs) const {
  pairs.columns.clear();
  pairs.costs.clear();
  cost_->list_below(row, limit, v, pairs);
}

void NearColumns::fill(Node row, double least, std::span<const double> v, Scratch& scratch) {
  constexpr std::size_t kTooFew = 2;
  Row& own = rows_[row];
  const PairList& pairs = scratch.pairs;
  own.floor = least + own.reach;
  read(row, own.floor, v, scratch.pairs);
  if (pairs.columns.size() <= kTooFew) {
    own.reach *= 2.5;
    own.floor = least + own.reach;
    read(row, own.floor, v, scratch.pairs);
  }
  const auto found = static_cast<double>(pairs.columns.size());
  // Lengths grow faster than the reach in many dimensions, so take only part of the step.
  own.reach *= std::clamp(std::sqrt(wanted_ / (found + 1)), 0.3, 2.0);
  own.reach = std::max(own.reach, least_reach_);
  if (found > kLongest) {
    keep_nearest(row, v, scratch);
    return;
  }
  own.length = static_cast<int>(found);
  std::ranges::copy(pairs.columns, &columns_[Index{row} * kLongest]);
  std::ranges::copy(pairs.costs, &costs_[Index{row} * kLongest]);
}

void NearColumns::keep_nearest(Node row, std::span<const double> v, Scratch& scratch) {
  const PairList& pairs = scratch.pairs;
  const Index found = std::ssize(pairs.columns);
  const auto slack = [&](Index at) { return pairs.costs[at] - v[pairs.columns[at]]; };
  scratch.slacks.resize(found);
  for (Index at = 0; at < found; ++at) scratch.slacks[at] = slack(at);
  std::ranges::nth_element(scratch.slacks, scratch.slacks.begin() + kLongest - 1);
  Row& own = rows_[row];
  own.floor = scratch.slacks[kLongest - 1];
  own.length = 0;
  // Each row begins at a place of its own, or else tied rows would all keep the same columns.
  auto ties = std::ranges::count(std::span(scratch.slacks).first(kLongest), own.floor);
  for (Index at = scrambled_below(row, found); own.length < kLongest; at = (at + 1) % found) {
    if (slack(at) > own.floor || (slack(at) == own.floor && ties-- <= 0)) continue;
    const Index place = (Index{row} * kLongest) + own.length++;
    columns_[place] = pairs.columns[at];
    costs_[place] = pairs.costs[at];
  }
}

}  // namespace longgrain::ot
