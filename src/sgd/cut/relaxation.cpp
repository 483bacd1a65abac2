#include "sgd/cut/relaxation.hpp"

#include <cmath>

#include "base/resources.hpp"
#include "base/summation.hpp"
#include "sgd/cut/simplex.hpp"

namespace longgrain::sgd::cut {
namespace {

constexpr double kNegligible = 1e-30;  // Leaving out an edge keeps the bound valid.

}  // namespace

Relaxation::Relaxation(const Piece& piece, const Labels& chosen, double value, Monitor& monitor)
    : monitor_(monitor),
      width_(std::ssize(piece.labels)),
      unit_(value),
      degree_(piece.nodes.size(), kNegligible),
      held_(piece.nodes.size(), kFree) {
  require_memory(40.0 * static_cast<double>(piece.size()), "the proof for this cut",
                 "give a larger tol, or none");
  cost_.resize(held_.size() * width_);
  for (const Edge& tie : piece.ties) {
    const double weight = std::min(tie.weight / unit_, 1.0);
    for (Label k = 0; k < width_; ++k) cost_[(tie.u * width_) + k] += k == tie.v ? 0 : weight;
  }
  for (const Edge& edge : piece.edges) {
    const double weight = std::min(edge.weight / unit_, 1.0);
    if (weight < kNegligible) continue;
    edges_.push_back({edge.u, edge.v, weight});
    degree_[edge.u] += weight;
    degree_[edge.v] += weight;
  }
  price_ = cost_;
  x_.resize(cost_.size());
  x_ahead_.resize(cost_.size());
  for (Node node = 0; node < std::ssize(held_); ++node) x_[(node * width_) + chosen[node]] = 1;
  flow_.resize(edges_.size() * width_);
}

// With T the plain step, z <- z + 2 (T z - z), pulled by 1 / (t + 2) towards the anchor. The last
// step is plain, since only that ends at a feasible point.
void Relaxation::advance(Index steps) {
  x_anchor_ = x_;
  flow_anchor_ = flow_;
  for (Index step = 0; step + 1 < steps && !monitor_.out_of_time(); ++step) {
    monitor_.poll();
    const double pull = 1 / static_cast<double>(step + 2);
    step_nodes(2, pull);
    step_edges(2, pull);
  }
  step_nodes(1, 0);
  step_edges(1, 0);
  balance();
}

void Relaxation::step_nodes(double reach, double pull) {
  for (Node node = 0; node < std::ssize(held_); ++node) {
    monitor_.poll_every(kTurnsPerPoll, node);
    const Index first = node * width_;
    const auto next = std::span(x_ahead_).subspan(first, width_);
    if (held_[node] == kFree) {
      const double step = 1 / (balance_ * degree_[node]);
      for (Index k = 0; k < width_; ++k) next[k] = x_[first + k] - (step * price_[first + k]);
      project_on_simplex(next);
    } else {
      std::ranges::fill(next, 0);
      next[held_[node]] = 1;
    }
    for (Index at = first; at < first + width_; ++at) {
      const double move = x_ahead_[at] - x_[at];
      x_ahead_[at] += move;
      x_[at] = ((1 - pull) * (x_[at] + (reach * move))) + (pull * x_anchor_[at]);
      price_[at] = cost_[at];
    }
  }
}

void Relaxation::step_edges(double reach, double pull) {
  for (Index edge = 0; edge < std::ssize(edges_); ++edge) {
    monitor_.poll_every(kTurnsPerPoll, edge);
    const Index u = edges_[edge].u * width_;
    const Index v = edges_[edge].v * width_;
    const double most = edges_[edge].weight / 2;
    const double step = 0.99 * balance_ * most;
    for (Index k = 0, at = edge * width_; k < width_; ++k, ++at) {
      const double wanted = flow_[at] + (step * (x_ahead_[u + k] - x_ahead_[v + k]));
      const double next = std::min(std::max(wanted, -most), most);
      const double reached = next + ((reach - 1) * (next - flow_[at]));
      const double flow = flow_[at] = ((1 - pull) * reached) + (pull * flow_anchor_[at]);
      price_[u + k] += flow;
      price_[v + k] -= flow;
    }
  }
}

// The side that has moved farther from its anchor gets the longer steps.
void Relaxation::balance() {
  double primal = 0;
  double dual = 0;
  for (Index at = 0; at < std::ssize(x_); ++at) {
    primal += degree_[at / width_] * std::pow(x_[at] - x_anchor_[at], 2);
  }
  for (Index at = 0; at < std::ssize(flow_); ++at) {
    dual += 2 * std::pow(flow_[at] - flow_anchor_[at], 2) / edges_[at / width_].weight;
  }
  if (primal + dual == 0) return;
  const double wanted = std::clamp(std::sqrt(dual / primal), balance_ / 4, balance_ * 4);
  balance_ = std::clamp(std::sqrt(balance_ * wanted), 1e-3, 1e3);
}

double Relaxation::lower_bound() const {
  AccurateSum sum;
  for (Node node = 0; node < std::ssize(held_); ++node) {
    const auto prices = std::span(price_).subspan(node * width_, width_);
    sum.add(held_[node] == kFree ? *std::ranges::min_element(prices) : prices[held_[node]]);
  }
  return unit_ * sum.value();
}

double Relaxation::objective() const {
  double sum = 0;
  for (Index at = 0; at < std::ssize(x_); ++at) sum += cost_[at] * x_[at];
  for (const auto [u, v, weight] : edges_) {
    for (Index k = 0; k < width_; ++k) sum += weight * std::abs(shares(u)[k] - shares(v)[k]) / 2;
  }
  return unit_ * sum;
}

Labels Relaxation::rounded() const {
  Labels chosen(held_.size());
  for (Node node = 0; node < std::ssize(held_); ++node) chosen[node] = nearest_vertex(shares(node));
  return chosen;
}

Node Relaxation::most_doubtful() const {
  constexpr double kLeastDoubt = 1e-3;  // Among nodes that all seem sure, the heaviest.
  Node found = 0;
  double most = 0;
  for (Node node = 0; node < std::ssize(held_); ++node) {
    const double doubt = kLeastDoubt + std::abs(1 - *std::ranges::max_element(shares(node)));
    if (held_[node] != kFree || doubt * degree_[node] <= most) continue;
    most = doubt * degree_[node];
    found = node;
  }
  return found;
}

}  // namespace longgrain::sgd::cut
