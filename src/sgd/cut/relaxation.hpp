// The linear relaxation of a multiway cut (Calinescu, Karloff and Rabani), and its dual:
//
//   min over x_v on the simplex of   sum_v c_v . x_v + sum_uv w_uv |x_u - x_v|_1 / 2
//   max over |f_uv| <= w_uv / 2 of   sum_v min_k (c_v + the sum of f out of v)_k
//
// where c_vk is the weight of v's ties to terminals other than k. Any f gives a lower bound.
#pragma once

#include <vector>

#include "sgd/cut/pieces.hpp"

namespace longgrain::sgd::cut {

// Solves both by the primal-dual hybrid gradient method, with Halpern's anchoring and restarts.
class Relaxation {
 public:
  // Starts at `chosen`, which cuts `value` > 0.
  Relaxation(const Piece& piece, const Labels& chosen, double value, Monitor& monitor);

  // Takes this many steps from one anchor, or fewer if time runs out.
  void advance(Index steps);

  // These three are of the point that `advance` left, with the same nodes held.
  [[nodiscard]] double lower_bound() const;
  [[nodiscard]] double objective() const;
  [[nodiscard]] Labels rounded() const;

  // The node that is not held, and whose doubt weighs most. There must be one.
  [[nodiscard]] Node most_doubtful() const;

  void hold(Node node, Label label) { held_[node] = label; }  // Or kFree.
  [[nodiscard]] std::span<const double> shares(Node node) const {
    return std::span(x_).subspan(node * width_, width_);
  }

 private:
  void step_nodes(double reach, double pull);
  void step_edges(double reach, double pull);
  void balance();

  Monitor& monitor_;
  Index width_;
  double unit_;  // Weights are divided by this and capped at 1, since no better cut has a heavier.
  std::vector<Edge> edges_;
  std::vector<double> degree_;
  Labels held_;
  std::vector<double> cost_;
  std::vector<double> price_;  // The cost, and the flow out.
  std::vector<double> x_;
  std::vector<double> x_anchor_;
  std::vector<double> x_ahead_;
  std::vector<double> flow_;
  std::vector<double> flow_anchor_;
  double balance_ = 1;  // How much longer the flow's steps are than x's.
};

}  // namespace longgrain::sgd::cut
