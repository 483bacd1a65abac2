#pragma once

#include <limits>

#include "concord/descent.hpp"

namespace longgrain::concord {

// Collective: checks the data and the options.
Table checked_table(Job& job, const Data& data, const Options& options);

// Solves one problem at one penalty after another, each from the last. All of it is collective.
class Solver {
 public:
  Solver(Job& job, const Table& table, const Options& options);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  void start_from(GraphView earlier);

  // The least penalty of three digits that leaves only unpenalised edges. Call it before `solve`.
  [[nodiscard]] double largest_penalty();
  // It also notes the pairs that a somewhat smaller penalty will need.
  [[nodiscard]] Result solve(double l1, double least_tol = 0);
  [[nodiscard]] Result solve_last(double l1);  // When no other penalty follows.

 private:
  Result result_of(double l1, const Outcome& outcome);
  Outcome run(double l1, double floor, double tol);
  [[nodiscard]] double useful_tol(double l1, int round, Index latest_iterations) const;
  void prepare_round(double l1, bool may_drop);
  [[nodiscard]] bool survey(double floor);
  [[nodiscard]] double objective(double l1) const;

  Problem problem_;
  double tol_;
  Index max_iter_;
  WorkingSet set_;
  std::vector<Candidate> candidates_;  // From the latest full pass, and not in the set.
  // No pair outside the set is more urgent, for as long as W does not change.
  double outside_ = std::numeric_limits<double>::infinity();
};

}  // namespace longgrain::concord
