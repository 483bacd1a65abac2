#pragma once

#include <span>
#include <vector>

#include "ot/penalty/penalty.hpp"

namespace longgrain::ot {

// The c-transform of a regularised problem. For any u and v, the optimum is at least
//
//   a'u + sum_j (b_j v_j - h_j*(Z_j)),   Z = [u 1' + 1 v' - C]_+
//
// where h_j* is the conjugate. Each term is concave in v_j, and this maximises one at a time.
class ColumnDual {
 public:
  struct Best {
    double v = 0;
    double conjugate = 0;
  };

  explicit ColumnDual(const Penalty& penalty) : penalty_(&penalty) {}

  // The best v_j up to `limit`, searched for from `guess`. `column` must hold every arc whose Z is
  // positive at the limit.
  Best maximise(std::span<const Arc> column, std::span<const double> u, double mass, double guess,
                double limit);

 private:
  struct Point {
    double v = 0;
    double conjugate = 0;
    double demand = 0;  // The first derivative of the conjugate: the mass that v_j attracts.
    double slope = 0;   // The second.
  };

  double read(std::span<const Arc> column, std::span<const double> u, double limit);
  [[nodiscard]] Point evaluate(double v) const;
  [[nodiscard]] Point evaluate_with_capacities(double v) const;
  [[nodiscard]] Best balance_demand(double mass, double guess, double lowest, double limit) const;
  [[nodiscard]] double fill_fullest_group(double v) const;
  Best search_custom(Node column, double mass, double lowest, double limit);

  const Penalty* penalty_;
  std::vector<double> threshold_;  // C_ij - u_i, so that Z = [v_j - threshold]_+.
  std::vector<double> capacity_;
  std::vector<Node> rows_;
  std::vector<Index> group_end_;
  std::vector<double> z_;
};

}  // namespace longgrain::ot
