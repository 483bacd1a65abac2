#include "ot/objective.hpp"

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/text.hpp"

namespace longgrain::ot {
namespace {

double checked_weight(double weight, const char* term) {
  if (std::isnan(weight) || weight < 0 || weight >= kLargestCost) {
    reject(term, " has weight ", weight, ", but that must be at least 0 and under ", kLargestCost);
  }
  return weight;
}

class TermReader {
 public:
  TermReader(Objective& objective, Index rows, Index columns, Context& context)
      : objective_(&objective), rows_(rows), columns_(columns), context_(&context) {}

  void operator()(const Quadratic& term) const {
    objective_->quadratic += checked_weight(term.weight, "Quadratic");
  }

  void operator()(const GroupLasso& term) const {
    if (std::ssize(term.labels) != rows_) {
      reject("GroupLasso has ", term.labels.size(), " labels, but cost has ", rows_, " rows");
    }
    if (checked_weight(term.weight, "GroupLasso") == 0) return;
    std::optional<GroupLasso>& sum = objective_->group_lasso;
    if (sum && !std::ranges::equal(sum->labels, term.labels)) {
      reject("reg adds two GroupLasso terms with different labels, but that sum has no exact prox");
    }
    sum = {term.weight + (sum ? sum->weight : 0), term.labels};
  }

  void operator()(const WeightedL1& term) const {
    objective_->surcharges.push_back(checked_matrix(term.weights, "WeightedL1", "W"));
  }

  void operator()(const Capacity& term) const {
    objective_->capacities.push_back(checked_matrix(term.limits, "Capacity", "U"));
  }

  void operator()(const Entropic& term) const {
    if (std::isnan(term.eps) || term.eps <= 0 || term.eps >= kLargestCost) {
      reject("Entropic has eps ", term.eps, ", but that must be above 0 and under ", kLargestCost);
    }
    objective_->entropic += term.eps;
  }

  void operator()(const ColumnRegulariser* term) const {
    if (term == nullptr) reject("reg holds a null ColumnRegulariser");
    if (objective_->custom != nullptr) {
      reject("reg adds two ColumnRegularisers, but the prox of a sum must be written as one");
    }
    objective_->custom = term;
  }

 private:
  MatrixView<double> checked_matrix(MatrixView<double> matrix, const char* term,
                                    const char* name) const {
    if ((matrix.rows != rows_ && matrix.rows != 1) ||
        (matrix.columns != columns_ && matrix.columns != 1)) {
      reject(term, "'s ", name, " is ", matrix.rows, " by ", matrix.columns, ", but cost is ",
             rows_, " by ", columns_, matrix.rows == 1 ? " (a vector counts as one row)" : "");
    }
    if (matrix.data == nullptr) reject(term, "'s ", name, " has no data");
    context_->sweep(1, matrix.rows, matrix.columns, [&](int, Range block) {
      for (Index i = block.begin; i < block.end; ++i) {
        for (Index j = 0; j < matrix.columns; ++j) {
          if (matrix(i, j) >= 0) continue;
          reject(term, "'s ", name, "[", i, ", ", j, "] is ", matrix(i, j),
                 ", but must be at least 0");
        }
      }
    });
    return {matrix.data, rows_, columns_, matrix.rows == 1 ? 0 : matrix.row_stride,
            matrix.columns == 1 ? 0 : matrix.column_stride};
  }

  Objective* objective_;
  Index rows_;
  Index columns_;
  Context* context_;
};

void check_sum(const Objective& objective) {
  if (objective.entropic > 0 && (objective.needs_prox() || !objective.surcharges.empty())) {
    reject("reg adds Entropic to another regulariser, but Sinkhorn takes it only alone");
  }
  if (objective.group_lasso && !objective.capacities.empty()) {
    reject("reg adds Capacity to GroupLasso, but that sum has no exact prox");
  }
  if (objective.custom != nullptr &&
      (objective.quadratic > 0 || objective.group_lasso || !objective.capacities.empty())) {
    reject(
        "reg adds a ColumnRegulariser to a term other than WeightedL1, but the prox of that sum "
        "must be written as one");
  }
}

void check_method(const Objective& objective, const Options& options) {
  const bool entropic = objective.entropic > 0;
  if (options.method == Method::kSinkhorn && !entropic) {
    reject("method is 'sinkhorn', but that needs reg to be Entropic");
  }
  if (entropic && options.method != Method::kAuto && options.method != Method::kSinkhorn) {
    reject("reg is Entropic, but then method must be 'auto' or 'sinkhorn'");
  }
  if (!options.unbalanced) return;
  if (options.mass) reject("mass and unbalanced are both set, but only one may be");
  if (!entropic) reject("unbalanced is set, but that needs reg to be Entropic");
  for (const double tau : {options.unbalanced->rows, options.unbalanced->columns}) {
    if (!(tau >= 0)) reject("unbalanced has weight ", tau, ", but that must be at least 0");
  }
}

}  // namespace

Objective read_objective(const Options& options, Index rows, Index columns, Context& context) {
  Objective objective;
  const TermReader reader(objective, rows, columns, context);
  for (const Regulariser& term : options.reg) std::visit(reader, term);
  check_sum(objective);
  check_method(objective, options);
  return objective;
}

}  // namespace longgrain::ot
