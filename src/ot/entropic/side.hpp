// The rows or the columns: their weights, what is asked of their marginal, and their potentials.
#pragma once

#include <span>
#include <vector>

#include "base/summation.hpp"
#include "ot/types.hpp"

namespace longgrain::ot::entropic {

// A number as the sum of two. The plan is exp((u + v - C) / eps), so at eps = 1e-12 one float64
// for each potential would leave it four digits.
struct Wide {
  double high = 0;
  double low = 0;

  Wide& operator+=(double term) {
    double rest = low;
    const double sum = two_sum(high, term, rest);
    low = 0;
    high = two_sum(sum, rest, low);
    return *this;
  }
  Wide& operator+=(Wide term) { return (*this += term.high) += term.low; }
  friend double operator-(Wide left, Wide right) {
    return (left.high - right.high) + (left.low - right.low);
  }
};

// With X_ij = a_i b_j exp((potential_i + potential_j - C_ij) / eps), a node's marginal is
//   weight                                      if it is exact (tau is infinite),
//   weight * exp((origin - potential) / tau)    if it pays tau KL(marginal | weight),
//   at most weight, with potential <= origin    if it is capped.
// The caller's potentials are these less the origin, and the price of mass is the two origins' sum.
struct Side {
  explicit Side(std::span<const double> weights);

  [[nodiscard]] Index size() const { return std::ssize(share); }
  [[nodiscard]] bool is_soft() const { return tau < kInfinity; }
  [[nodiscard]] bool is_exact() const { return !capped && !is_soft(); }

  // The part of an error in the marginal that an update of an uncapped node removes.
  [[nodiscard]] double response(double eps) const { return is_soft() ? tau / (tau + eps) : 1; }

  // Gives a node its best potential. `excess` is eps log(marginal / weight) at the present one.
  void settle(Index node, double excess, double eps);

  // Of the marginal that the nodes were last settled to.
  [[nodiscard]] double log_marginal(Index node) const {
    return log_total + log_share[node] + log_ratio[node];
  }
  [[nodiscard]] double log_mass() const;
  [[nodiscard]] std::vector<double> marginal_shares() const;

  double total;
  double log_total;
  std::vector<double> share;  // The weights, out of a total of 1.
  std::vector<double> log_share;
  double tau = kInfinity;
  bool capped = false;

  std::vector<double> offset;  // Taken out of the costs and the potentials. Mostly empty.
  std::vector<Wide> potential;
  Wide origin;
  std::vector<double> log_ratio;  // log(marginal / weight)
};

// The d for which sum_k capacity_k min(1, exp((excess_k + d) / eps)) is `mass`.
double filling_level(std::span<const double> excess, std::span<const double> capacity, double mass,
                     double eps);

}  // namespace longgrain::ot::entropic
