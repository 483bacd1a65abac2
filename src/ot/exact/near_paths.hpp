#pragma once

#include <vector>

#include "ot/exact/near_columns.hpp"
#include "ot/exact/partial_matching.hpp"

namespace longgrain::ot {

// Grows a matching in which each row has a column of least slack, by Dijkstra's method on the rows'
// lists. A row's floor waits in the heap for all its other columns, which are read if it is
// reached.
class NearPaths {
 public:
  NearPaths(PartialMatching& matching, NearColumns& near);

  // Matches one more row. False if no free column lies within `longest` of its floor.
  bool augment(Node start, double longest);

  // How many rows the searches have passed through.
  [[nodiscard]] Index visits() const { return visits_; }

 private:
  struct Label {
    double distance = kInfinity;
    double cost = 0;  // Of the pair with `row`, by which the search came.
    Node row = 0;
    bool settled = false;
  };

  struct Event {
    double distance;
    Node node;  // A column, or ~row for the floor of a row.
  };

  void visit(Node row, double u);
  void look_further(Node row, double distance);
  void relax(Node row, NearColumns::List list, double floor_distance);
  void push(Event event);
  void finish_at(Node column);

  PartialMatching* matching_;
  NearColumns* near_;
  std::vector<Label> labels_;
  std::vector<double> u_;  // Such that slack - u is the distance to a column by way of this row.
  std::vector<Event> heap_;
  std::vector<Node> touched_;
  std::vector<Node> outgrown_;         // The rows whose floors were reached.
  Node end_ = PartialMatching::kFree;  // The nearest free column so far, and its distance.
  double nearest_free_ = kInfinity;
  Index visits_ = 0;
};

}  // namespace longgrain::ot
