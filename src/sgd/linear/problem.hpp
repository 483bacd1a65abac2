// A checked problem, and what one pass over its samples has shown.
//
// Inside, the intercept is the weight of one more feature, which is `scaling` in every row. So a
// point has (features + 1) x outputs numbers.
#pragma once

#include <span>

#include "base/context.hpp"
#include "sgd/linear/losses.hpp"
#include "sgd/linear/rows.hpp"
#include "sgd/sharing.hpp"
#include "sgd/vectors.hpp"

namespace longgrain::sgd {

class Problem {
 public:
  // Throws std::invalid_argument for bad input, and OutOfMemory.
  Problem(const Samples& x, std::span<const double> y, const LinearOptions& options,
          Context& context);

  [[nodiscard]] Index samples() const { return rows.size(); }
  [[nodiscard]] Index features() const { return rows.columns(); }
  [[nodiscard]] Index outputs() const { return loss.outputs; }
  [[nodiscard]] Index point_size() const { return (features() + 1) * outputs(); }
  [[nodiscard]] Index row_time() const {
    return (20 + (2 * rows.stored() / samples())) * outputs();
  }

  [[nodiscard]] double weight(Index sample) const { return weights.empty() ? 1 : weights[sample]; }
  [[nodiscard]] Penalty penalty_of(Index feature) const {
    return feature == features() && intercept != Intercept::kPenalised ? Penalty{} : penalty;
  }

  [[nodiscard]] Index penalised_size() const {  // The numbers of a point that come first.
    return point_size() - (intercept == Intercept::kPenalised ? 0 : outputs());
  }
  [[nodiscard]] Penalty penalty_at(Index number) const {
    return number < penalised_size() ? penalty : Penalty{};
  }

  // How many rows hold a feature, and the weighted sum of its squares.
  [[nodiscard]] double touches(Index feature) const { return usage[2 * feature]; }
  [[nodiscard]] double squares(Index feature) const { return usage[(2 * feature) + 1]; }

  void fit_multipliers(std::span<const double> scores, std::span<double> multipliers,
                       Context& context) const;

  // The best constant model, or the warm start.
  [[nodiscard]] Vector start(const LinearModel* warm_start, Context& context) const;
  [[nodiscard]] LinearModel model_at(std::span<const double> point) const;

  Rows rows;
  std::span<const double> labels;
  std::span<const double> weights;
  LossFunction loss;
  Penalty penalty;
  Intercept intercept;
  double scaling = 0;
  double total_weight = 0;
  double all_squares = 0;
  Vector row_squares;  // Unweighted, and without the intercept's.
  Vector usage;
  Conflicts conflicts;
  std::vector<double> constant_scores;  // Those of the best constant model.

 private:
  void check_labels();
  void find_constant_scores();

  // In survey.cpp.
  void survey(Context& context);
  void measure_conflicts(Context& context);
};

}  // namespace longgrain::sgd
