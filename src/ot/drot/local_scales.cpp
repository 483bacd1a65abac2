#include "ot/drot/local_scales.hpp"

#include <algorithm>
#include <cmath>

namespace longgrain::ot {
namespace {

class Spread {
 public:
  void add(double reduced_cost) {
    sum_ += reduced_cost;
    lowest_ = std::min(lowest_, reduced_cost);
    ++count_;
  }

  [[nodiscard]] double root_of_scale(double cost_scale) const {
    constexpr double kMost = 1e4;
    if (count_ == 0) return 1;
    return std::sqrt(std::clamp(((sum_ / count_) - lowest_) / cost_scale, 1.0, kMost));
  }

 private:
  double sum_ = 0;
  double lowest_ = kInfinity;
  double count_ = 0;
};

}  // namespace

LocalScales::LocalScales(const WorkingSet& set, const Potentials& potentials, double cost_scale)
    : LocalScales(set) {
  std::vector<Spread> of_rows(set.rows());
  for (Index j = 0; j < set.columns(); ++j) {
    Spread of_column;
    for (const Arc& arc : set.column(j)) {
      const double reduced = arc.reduced_cost(potentials);
      of_rows[arc.row].add(reduced);
      of_column.add(reduced);
    }
    columns[j] = of_column.root_of_scale(cost_scale);
  }
  for (Index i = 0; i < set.rows(); ++i) rows[i] = of_rows[i].root_of_scale(cost_scale);
}

}  // namespace longgrain::ot
