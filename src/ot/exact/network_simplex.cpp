#include "ot/exact/network_simplex.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/summation.hpp"

namespace longgrain::ot {
namespace {

// The mean size of a plan's costs, or their median if that is less.
double typical_cost(std::vector<Shipment> plan) {
  if (plan.empty()) return 0;
  double cost = 0;
  double mass = 0;
  for (const Shipment& shipment : plan) {
    const double weight = 0x1p-64 * static_cast<double>(shipment.units);
    cost += weight * std::abs(shipment.cost);
    mass += weight;
  }
  const auto middle = plan.begin() + (std::ssize(plan) / 2);
  std::ranges::nth_element(plan, middle, {}, [](const Shipment& s) { return std::abs(s.cost); });
  return std::min(cost / mass, std::abs(middle->cost));
}

}  // namespace

void NetworkSimplex::load(std::span<const Arc> arcs, const Potentials& centre, double radius) {
  const Node root = tree_.root();
  std::vector<double> cost_above(root, radius);
  double largest = 2 * radius;
  for (Node node = 0; node < root; ++node) {
    const Link link = tree_.link(node);
    if (link.parent == root) continue;
    cost_above[node] = less_sum(link.cost, centre.u[std::min(node, link.parent)],
                                centre.v[std::max(node, link.parent) - rows_]);
    largest = std::max(largest, std::abs(cost_above[node]));
  }
  reduced_.resize(arcs.size());
  for (std::size_t at = 0; at < arcs.size(); ++at) {
    const Arc& arc = arcs[at];
    reduced_[at] = less_sum(arc.cost, centre.u[arc.row], centre.v[arc.column]);
    largest = std::max(largest, -reduced_[at]);
  }

  // A reduced cost is a sum along a cycle, so each term may use 1 / nodes of the range.
  const auto node_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(root) + 1));
  ticks_per_cost_ = std::ldexp(1.0, std::min(50, 62 - node_bits) - std::ilogb(largest) - 1);
  std::vector<Ticks> ticks_above(root);
  std::ranges::transform(cost_above, ticks_above.begin(), [&](double cost) { return ticks(cost); });
  tree_.set_potentials(ticks_above);

  // Costs that tie on paper differ by rounding, and chasing that can take twenty times the pivots.
  slack_ = 128 + ticks(std::min(radius / 16, 0x1p-44 * typical_cost(shipments())));
  list_candidates(arcs, centre, radius);
}

// Interleaved, so that a block of the search samples a wide part of the problem.
void NetworkSimplex::list_candidates(std::span<const Arc> arcs, const Potentials& centre,
                                     double radius) {
  constexpr Node kStride = 13;
  const Node root = tree_.root();
  candidates_.resize(arcs.size() + root);
  costs_.resize(candidates_.size());
  Index count = 0;
  for (Node first = 0; first < kStride; ++first) {
    for (Index at = first; at < std::ssize(arcs); at += kStride) {
      const double reduced = std::min(reduced_[at], 2 * radius);
      candidates_[count] = {arcs[at].row, rows_ + arcs[at].column, ticks(reduced)};
      costs_[count] = arcs[at].cost;
      count += static_cast<Index>(reduced < 2 * radius);  // Else two artificial arcs do as well.
    }
    for (Node node = first; node < root; node += kStride) {
      if ((node < rows_ ? centre.u[node] : centre.v[node - rows_]) == kAbsent) continue;
      candidates_[count++] = node < rows_ ? Candidate{node, root, ticks(radius)}
                                          : Candidate{root, node, ticks(radius)};
    }
  }
  candidates_.resize(count);
  block_ = 24 + static_cast<Index>(std::sqrt(static_cast<double>(count)) / 2);
  cursor_ = 0;
}

// Block search: the best arc of the next block that has any.
std::optional<NetworkSimplex::Entering> NetworkSimplex::find_entering() {
  const Index count = std::ssize(candidates_);
  Index best = -1;
  Ticks lowest = -slack_;
  for (Index seen = 0; seen < count && best < 0;) {
    const Index end = std::min(cursor_ + block_, count);
    for (Index at = cursor_; at < end; ++at) {
      const Candidate& arc = candidates_[at];
      const auto reduced =
          static_cast<Ticks>(arc.cost - tree_.potential(arc.tail) + tree_.potential(arc.head));
      best = reduced < lowest ? at : best;
      lowest = std::min(lowest, reduced);
    }
    seen += end - cursor_;
    cursor_ = end == count ? 0 : end;
  }
  return best < 0 ? std::nullopt : std::optional(Entering{best, lowest});
}

std::optional<Index> NetworkSimplex::run(Monitor& monitor) {
  constexpr Index kPivotsPerPoll = 64;
  for (Index pivots = 0, allowed = 0;; ++pivots, --allowed) {
    const std::optional<Entering> entering = find_entering();
    if (!entering) return pivots;
    if (allowed == 0) allowed = monitor.allowance(kPivotsPerPoll);
    if (allowed == 0) return std::nullopt;
    const Candidate& arc = candidates_[entering->candidate];
    tree_.pivot(arc.tail, arc.head, entering->reduced_cost, costs_[entering->candidate]);
    monitor.count(1);
  }
}

Potentials NetworkSimplex::potentials(const Potentials& centre) const {
  const auto change = [this](Node node) {
    return cost_of(static_cast<Ticks>(tree_.potential(node) - tree_.potential(tree_.root())));
  };
  Potentials result = centre;
  for (Node i = 0; i < rows_; ++i) result.u[i] += change(i);
  for (Node j = 0; j < tree_.root() - rows_; ++j) result.v[j] -= change(rows_ + j);
  return result;
}

std::vector<Shipment> NetworkSimplex::shipments() const {
  std::vector<Shipment> shipments;
  shipments.reserve(tree_.root());
  for (Node node = 0; node < tree_.root(); ++node) {
    const Link link = tree_.link(node);
    if (link.parent == tree_.root() || link.flow == 0) continue;
    shipments.push_back(
        {std::min(node, link.parent), std::max(node, link.parent) - rows_, link.cost, link.flow});
  }
  return shipments;
}

Units NetworkSimplex::unplaced() const {
  Units units = 0;
  for (Node row = 0; row < rows_; ++row) {
    if (tree_.link(row).parent == tree_.root()) units += tree_.link(row).flow;
  }
  return units;
}

std::vector<bool> NetworkSimplex::short_of_mass() const {
  std::vector<bool> is_short(tree_.root());
  for (const Node node : tree_.top_down()) {
    const Node parent = tree_.link(node).parent;
    is_short[node] = parent == tree_.root() ? node >= rows_ : static_cast<bool>(is_short[parent]);
  }
  return is_short;
}

}  // namespace longgrain::ot
