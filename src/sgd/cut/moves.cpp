#include "sgd/cut/moves.hpp"

#include <algorithm>
#include <cmath>

namespace longgrain::sgd::cut {
namespace {

// Weights as integers, rounded down, on the scale of a known cut. No better cut has an edge of
// twice its weight, so heavier ones are capped, and take no digits from the light ones that matter.
class Scale {
 public:
  explicit Scale(double known_cut)
      : cap_(2 * known_cut),
        shift_(MaxFlow::kCapacityBits - 1 - std::ilogb(cap_)),
        first_(std::ldexp(1.0, shift_ / 2)),  // One factor could overflow.
        second_(std::ldexp(1.0, shift_ - (shift_ / 2))) {}

  [[nodiscard]] Units units(double weight) const {
    return static_cast<Units>(std::min(weight, cap_) * first_ * second_);
  }
  [[nodiscard]] double weight(double units) const { return std::ldexp(units, -shift_); }

 private:
  double cap_;
  int shift_;
  double first_;
  double second_;
};

}  // namespace

// An edge to a node whose side is settled becomes supply or demand at its other end.
void Moves::link(Index edge, Units capacity, Units flow) {
  monitor_.poll_every(kTurnsPerPoll, edge);
  const auto [u, v, weight] = graph_.edges[edge];
  if (side_[u] == Side::kOpen && side_[v] == Side::kOpen) {
    flow_.set_edge(edge, capacity, flow);
    return;
  }
  flow_.set_edge(edge, 0, 0);
  if (side_[u] != Side::kOpen && side_[v] != Side::kOpen && side_[u] != side_[v])
    flow_.add_bypass(capacity);
  pull(u, side_[v], capacity);
  pull(v, side_[u], capacity);
}

void Moves::pull(Node node, Side towards, Units units) {
  if (side_[node] == Side::kOpen) flow_.add_supply(node, towards == Side::kIn ? units : -units);
}

bool Moves::ends_inside(Node node) const {
  return side_[node] == Side::kOpen ? !flow_.reaches_demand(node) : side_[node] == Side::kIn;
}

Isolation Moves::isolate(Label label, const Labels& labels) {
  constexpr double kNegligible = 1e-15;
  Isolation best{Labels(graph_.nodes)};
  side_.assign(graph_.nodes, Side::kOpen);
  for (Node node = 0; node < graph_.nodes; ++node) {
    best.inside[node] = labels[node] == label ? 1 : 0;
    if (fixed_[node] != kFree) side_[node] = fixed_[node] == label ? Side::kIn : Side::kOut;
  }
  best.weight = cut_weight(graph_.edges, best.inside);
  // A cut far lighter than the one that set the scale has few digits, so it sets the next.
  while (best.weight > 0) {
    const double known = best.weight;
    best.finished = !monitor_.exhausted();
    if (!best.finished) break;
    const Scale scale(known);
    flow_.clear();
    for (Index at = 0; at < std::ssize(graph_.edges); ++at) {
      // If the known cut is the least, every maximum flow fills its edges.
      const Edge& edge = graph_.edges[at];
      const Units capacity = scale.units(edge.weight);
      link(at, capacity, capacity * (best.inside[edge.u] - best.inside[edge.v]));
    }
    best.finished = flow_.run();
    best.lower_bound = scale.weight(flow_.delivered());
    if (!best.finished) break;
    monitor_.count(1);
    for (Node node = 0; node < graph_.nodes; ++node) best.inside[node] = ends_inside(node) ? 1 : 0;
    best.weight = cut_weight(graph_.edges, best.inside);
    if (best.lower_bound >= (1 - kNegligible) * best.weight || best.weight > known / 2) break;
  }
  return best;
}

std::optional<Labels> Moves::expand(Label label, const Labels& labels, double value) {
  if (monitor_.exhausted()) return std::nullopt;
  side_.assign(graph_.nodes, Side::kOpen);
  for (Node node = 0; node < graph_.nodes; ++node) {
    if (fixed_[node] != kFree) side_[node] = Side::kOut;
    if (labels[node] == label) side_[node] = Side::kIn;
  }
  const Scale scale(value);
  flow_.clear();
  for (Index at = 0; at < std::ssize(graph_.edges); ++at) {
    const auto [u, v, weight] = graph_.edges[at];
    const Units capacity = scale.units(weight);
    if (labels[u] == labels[v] || labels[u] == label || labels[v] == label) {
      link(at, capacity, 0);
      continue;
    }
    // The edge stays cut unless both ends move: half for each that stays, and half if they differ.
    link(at, capacity / 2, 0);
    pull(u, Side::kIn, capacity / 2);
    pull(v, Side::kIn, capacity / 2);
  }
  if (!flow_.run()) return std::nullopt;
  monitor_.count(1);
  Labels expanded = labels;
  for (Node node = 0; node < graph_.nodes; ++node) {
    if (ends_inside(node)) expanded[node] = label;
  }
  return expanded;
}

}  // namespace longgrain::sgd::cut
