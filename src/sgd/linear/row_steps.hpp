// What the stochastic methods for linear models share.
#pragma once

#include <vector>

#include "base/aligned_vector.hpp"
#include "sgd/linear/row_products.hpp"
#include "sgd/steps.hpp"

namespace longgrain::sgd {

// `gain` is the share of its own sample's error that a step corrects.
Workload describe_workload(const Problem& problem, Index width, double gain, Context& context);

// The base of steps whose terms are the samples. `Base` is Steps or GradientSteps.
template <class Base>
class RowSteps : public Base {
 public:
  void variables(Index term, int part, std::vector<Index>& out) final {
    for_each_entry(*problem_, problem_->rows.read(term, part),
                   [&](Index feature, double) { out.push_back(feature); });
  }

 protected:
  void attach(const Problem& problem, int parts) {
    problem_ = &problem;
    scratch_.assign(parts, AlignedVector<double>(16 + problem.outputs()));
  }

  [[nodiscard]] const Problem& problem() const { return *problem_; }

  // Room for the outputs.
  double* scratch(int part) { return scratch_[part].data(); }

  // The row of terms[0]. Meanwhile memory fetches the later ones, and their `blocks`, and their
  // numbers in `own`.
  Row next_row(const Index* terms, int part, const double* blocks, Index width,
               const double* own = nullptr) const {
    const Index later = terms[Steps::kLookahead];
    problem_->rows.prefetch_offset(later);
    __builtin_prefetch(problem_->labels.data() + later);
    __builtin_prefetch(problem_->row_squares.data() + later);
    if (!problem_->weights.empty()) __builtin_prefetch(problem_->weights.data() + later);
    if (own) __builtin_prefetch(own + (later * problem_->outputs()), 1);
    problem_->rows.prefetch(terms[3]);
    problem_->rows.prefetch_blocks(terms[1], blocks, width);
    return problem_->rows.read(*terms, part);
  }

 private:
  const Problem* problem_ = nullptr;
  std::vector<AlignedVector<double>> scratch_;
};

}  // namespace longgrain::sgd
