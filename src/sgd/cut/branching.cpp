#include "sgd/cut/branching.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sgd/cut/relaxation.hpp"

namespace longgrain::sgd::cut {
namespace {

// A number of which every cut is a multiple, or 0 if it would be too small to help.
double common_divisor(const Piece& piece, double value) {
  double divisor = 0;
  for (const auto* edges : {&piece.edges, &piece.ties}) {
    for (const Edge& edge : *edges) {
      for (double other = edge.weight; other > 0;) {
        divisor = std::exchange(other, std::fmod(divisor, other));
      }
      if (divisor < 1e-10 * value) return 0;
    }
  }
  return divisor;
}

class Search {
 public:
  Search(const Piece& piece, Labels& best, double tol, Index steps, Monitor& monitor)
      : piece_(piece),
        best_(best),
        value_(piece.cut_weight(best)),
        divisor_(common_divisor(piece, value_)),
        tol_(tol),
        steps_left_(steps),
        monitor_(monitor),
        relaxation_(piece, best, value_, monitor) {}

  // Returns a bound on the cuts that respect the `depth` nodes now held, given one that is known.
  double explore(double bound, Index depth) {
    constexpr Index kDeepest = 500;  // Far beyond what a search could finish. It bounds the stack.
    const Index open = std::ssize(piece_.nodes) - depth;
    if (open == 0) {
      relaxation_.advance(1);
      return keep_if_better();
    }
    bound = tighten(bound, open);
    if (is_over(bound) || depth == kDeepest) return bound;
    const Node node = relaxation_.most_doubtful();
    Labels order(piece_.labels.size());
    std::iota(order.begin(), order.end(), 0);
    const std::span<const double> shares = relaxation_.shares(node);
    std::ranges::sort(order, std::greater(), [&](Label label) { return shares[label]; });
    double least = value_;
    for (const Label label : order) {
      relaxation_.hold(node, label);
      least = std::min(least, explore(bound, depth + 1));
    }
    relaxation_.hold(node, kFree);
    return least;
  }

 private:
  bool is_over(double bound) {
    return bound >= (1 - tol_) * value_ || steps_left_ <= 0 || monitor_.exhausted();
  }

  double keep_if_better() {
    Labels rounded = relaxation_.rounded();
    const double value = piece_.cut_weight(rounded);
    if (value < value_) {
      value_ = value;
      best_ = std::move(rounded);
    }
    return value;
  }

  // Solves the relaxation until it settles this branch, or plainly will not.
  double tighten(double bound, Index open) {
    constexpr Index kShortestRound = 16;
    constexpr double kRounding = 1e-12;
    for (Index taken = 0; taken < 16 * open && !is_over(bound);) {
      const Index steps = std::min(std::max(kShortestRound, taken / 4), steps_left_);
      relaxation_.advance(steps);
      monitor_.count(1);
      taken += steps;
      steps_left_ -= steps;
      keep_if_better();
      const double dual = relaxation_.lower_bound();
      const auto round_up = [&](double weight) {
        if (divisor_ == 0) return weight;
        return divisor_ * std::ceil((weight - (kRounding * value_)) / divisor_);
      };
      bound = std::max(bound, round_up(dual));
      const double primal = relaxation_.objective();
      const double goal = (1 - tol_) * value_;
      if (round_up(primal) < goal && primal - dual < (goal - dual) / 4) break;
    }
    return bound;
  }

  const Piece& piece_;
  Labels& best_;
  double value_;
  double divisor_;
  double tol_;
  Index steps_left_;
  Monitor& monitor_;
  Relaxation relaxation_;
};

}  // namespace

void branch_and_bound(Piece& piece, Labels& chosen, double tol, Index steps, Monitor& monitor) {
  const double bound = Search(piece, chosen, tol, steps, monitor).explore(piece.lower_bound, 0);
  piece.lower_bound = std::min(bound, piece.cut_weight(chosen));
}

}  // namespace longgrain::sgd::cut
