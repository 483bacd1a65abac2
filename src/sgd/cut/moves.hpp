// The two uses of a least two-way cut: to settle a terminal's surroundings, and to mend a
// labelling.
#pragma once

#include <optional>

#include "sgd/cut/graph.hpp"
#include "sgd/cut/max_flow.hpp"

namespace longgrain::sgd::cut {

// A set of nodes that holds one terminal and no other, with the lightest boundary.
struct Isolation {
  Labels inside;  // 1 or 0.
  double weight = 0;
  double lower_bound = 0;  // The value of a flow, and so of no more than any such boundary.
  bool finished = true;    // Otherwise a limit was met, and only the bound is of use.
};

class Moves {
 public:
  // `fixed` may change between calls.
  Moves(const Graph& graph, const Labels& fixed, Monitor& monitor)
      : graph_(graph), fixed_(fixed), monitor_(monitor), flow_(graph, monitor) {}

  // The search starts from the nodes that have this label.
  Isolation isolate(Label label, const Labels& labels);

  // The best of all labellings in which each free node keeps its label or takes this one (Boykov,
  // Veksler and Zabih's expansion). `value` is the weight that `labels` cuts, and is above 0.
  // Returns nothing if a limit was met.
  std::optional<Labels> expand(Label label, const Labels& labels, double value);

 private:
  enum class Side : std::uint8_t { kOpen, kIn, kOut };

  void link(Index edge, Units capacity, Units flow);
  void pull(Node node, Side towards, Units units);
  [[nodiscard]] bool ends_inside(Node node) const;

  const Graph& graph_;
  const Labels& fixed_;
  Monitor& monitor_;
  MaxFlow flow_;
  std::vector<Side> side_;
};

}  // namespace longgrain::sgd::cut
