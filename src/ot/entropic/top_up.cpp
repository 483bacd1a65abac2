#include "ot/entropic/top_up.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/scramble.hpp"
#include "base/summation.hpp"

namespace longgrain::ot::entropic {
namespace {

constexpr Units kUnlimited = std::numeric_limits<Units>::max();

// Rounded up, so that whatever the masses allow, the units do.
Marginal in_units(std::span<const double> masses, double unit) {
  Marginal marginal;
  for (const double mass : masses)
    marginal.units.push_back(static_cast<Units>(std::ceil(mass / unit)));
  return marginal;
}

double unit_for(double total) { return std::ldexp(1.0, std::ilogb(std::max(total, 1e-200)) - 60); }

}  // namespace

TopUp::TopUp(RowPasses& passes, const Potentials& potentials, std::vector<double> spare,
             std::vector<double> room)
    : passes_(&passes),
      potentials_(&potentials),
      spare_(std::move(spare)),
      room_(std::move(room)),
      unit_(unit_for(std::max(accurate_sum(spare_), accurate_sum(room_)))),
      flow_({in_units(spare_, unit_), in_units(room_, unit_)}),
      supply_(flow_.unplaced()) {}

double TopUp::moved() const { return static_cast<double>(supply_ - flow_.unplaced()) * unit_; }

// Less its rounding error, or a huge cost that the potentials match could look dear.
double TopUp::price(Node row, Node column, double cost) const {
  if (cost >= kLargestCost) return kInfinity;
  const double u = potentials_->u[row];
  const double v = potentials_->v[column];
  return ((cost - u) - v) - (4 * kEpsilon * (std::abs(u) + std::abs(v)));
}

// With no dear pair in the way, this alone moves everything, over fewer than m + n pairs.
void TopUp::pair_in_order(double limit) {
  const Index n = passes_->columns();
  Node column = 0;
  for (Node row = 0; row < passes_->rows() && column < n; ++row) {
    if (flow_.spare(row) == 0) continue;
    passes_->context().monitor.poll_every(256, row);
    for (; column < n; ++column) {
      if (flow_.lacking(column) == 0) continue;
      const double cost = passes_->read_entry(row, column);
      if (price(row, column, cost) > limit) break;
      flow_.add({row, column, cost, kUnlimited}, kUnlimited);
      if (flow_.spare(row) == 0) break;
    }
  }
}

// Gives each row a few pairs to columns that the spare mass cannot reach yet. False if none of them
// leads out of the region where it is stuck. The other rows get theirs to save later rounds.
bool TopUp::add_pairs_across_cut(double limit) {
  const std::vector<bool> inside = flow_.reachable();
  std::vector<Node> outside;
  for (Node j = 0; j < passes_->columns(); ++j) {
    if (!inside[passes_->rows() + j]) outside.push_back(j);
  }
  const Index count = std::ssize(outside);
  const Index wanted = (Index{2} << std::min<std::uint64_t>(rounds_ / 2, 3)) *
                       ceil_div(passes_->columns(), passes_->rows());
  scramble_order(outside, ++rounds_);
  std::vector<std::vector<Shipment>> found(passes_->parts());
  std::vector<double> cheapest(passes_->rows(), kInfinity);
  passes_->for_each_row([&](const RowPasses::Row& row) {
    const auto i = static_cast<Node>(row.index);
    Index at = scrambled_below(scramble(rounds_) + i, count);
    for (Index seen = 0, taken = 0; seen < count && taken < wanted; ++seen) {
      const Node j = outside[at];
      at = at + 1 < count ? at + 1 : 0;
      const double pair_price = price(i, j, row.cost[j]);
      if (inside[i]) cheapest[i] = std::min(cheapest[i], pair_price);
      if (pair_price > limit) continue;
      found[row.part].push_back({i, j, row.cost[j], kUnlimited});
      ++taken;
    }
  });
  next_price_ = std::ranges::min(cheapest);
  if (next_price_ > limit) return false;
  for (const std::vector<Shipment>& pairs : found) {
    for (const Shipment& pair : pairs) flow_.add(pair, kUnlimited);
  }
  return true;
}

void TopUp::run(double amount, double limit) {
  limit = std::min(limit, 4 * kLargestCost);
  if (rounds_ == 0) pair_in_order(limit);
  while (moved() < amount) {
    flow_.run(passes_->context().monitor);
    if (moved() >= amount || !add_pairs_across_cut(limit)) break;
  }
}

std::vector<Arc> TopUp::flows(double amount) const {
  const double unit = unit_ * std::min(1.0, amount / moved());
  std::vector<Arc> arcs;
  for (const auto& [row, column, cost, units] : flow_.shipments()) {
    // One unit may be far more than a light node holds.
    const double flow = std::min({static_cast<double>(units) * unit, spare_[row], room_[column]});
    arcs.push_back({row, column, cost, flow});
  }
  return arcs;
}

}  // namespace longgrain::ot::entropic
