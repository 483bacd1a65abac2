#pragma once

#include <span>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// For each row of a matrix, a few columns of least slack, cost - v, and a floor under the slack of
// all the others. While v only falls a floor stays true, so a row is read again only once its list
// has nothing under the floor.
class NearColumns {
 public:
  static constexpr int kLongest = 48;

  struct List {
    std::span<const Node> columns;
    std::span<const double> costs;
  };

  // `cost` must need no `prepare`. `potentials.u` is the c-transform of its v. A list will have
  // about `wanted` columns.
  NearColumns(const CostSource& cost, const Potentials& potentials, double cost_scale, int wanted,
              Context& context);

  [[nodiscard]] List list(Node row) const {
    const Index first = Index{row} * kLongest;
    return {std::span(columns_).subspan(first, rows_[row].length),
            std::span(costs_).subspan(first, rows_[row].length)};
  }
  [[nodiscard]] double floor(Node row) const { return rows_[row].floor; }
  [[nodiscard]] double reach(Node row) const { return rows_[row].reach; }

  // `best` is the least slack in the row's list, if that is known.
  void renew(Node row, std::span<const double> v, double best = kInfinity);

  // All the pairs of a row with a slack under `limit`, until the next call of this or of `renew`.
  List below(Node row, double limit, std::span<const double> v);

  // Of reading rows again, in entries.
  [[nodiscard]] Index work() const { return work_; }

 private:
  struct Row {
    double floor = 0;
    double reach = 0;  // From the least slack to the floor, such that a list has the wanted length.
    int length = 0;
  };

  struct Scratch {
    PairList pairs;
    std::vector<double> slacks;
  };

  void fill(Node row, double least, std::span<const double> v, Scratch& scratch);
  void keep_nearest(Node row, std::span<const double> v, Scratch& scratch);
  void count_reading();
  void read(Node row, double limit, std::span<const double> v, PairList& pairs) const;

  const CostSource* cost_;
  double wanted_;
  double least_reach_;  // Among ties, no reach gives a short list.
  std::vector<Row> rows_;
  std::vector<Node> columns_;  // kLongest places for each row.
  std::vector<double> costs_;
  std::vector<double> least_;
  Scratch scratch_;
  Index work_ = 0;
};

}  // namespace longgrain::ot
