#include "ot/condensed.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ot/cost/bordered_cost.hpp"
#include "ot/plan/split_shipments.hpp"

namespace longgrain::ot {
namespace {

Marginal add_up(const Marginal& full, std::span<const Node> class_of, Index classes, Units total) {
  Marginal sums{std::vector<double>(classes), std::vector<Units>(classes), {}};
  for (std::size_t node = 0; node < class_of.size(); ++node) {
    if (class_of[node] == kLeftOut) continue;
    sums.weights[class_of[node]] += full.weights[node];
    sums.units[class_of[node]] += full.units[node];
  }
  sums.set_shares(total);
  return sums;
}

std::vector<double> of_classes(std::span<const double> values, std::span<const Node> class_of,
                               Index classes) {
  std::vector<double> chosen(classes);
  for (std::size_t node = 0; node < class_of.size(); ++node) {
    if (class_of[node] != kLeftOut) chosen[class_of[node]] = values[node];
  }
  return chosen;
}

std::vector<double> of_members(std::span<const double> values, std::span<const Node> class_of) {
  std::vector<double> spread(class_of.size());
  std::ranges::transform(class_of, spread.begin(),
                         [&](Node index) { return index == kLeftOut ? kAbsent : values[index]; });
  return spread;
}

struct Member {
  Node node;
  Node group;
  Units mass;
};

MemberQueues<Member> members_of(const Marginal& full, std::span<const Node> class_of,
                                Index classes) {
  std::vector<Member> members;
  for (Node node = 0; node < std::ssize(class_of); ++node) {
    if (class_of[node] != kLeftOut) members.push_back({node, class_of[node], full.units[node]});
  }
  return {members, classes};
}

}  // namespace

void Condensed::add_border() {
  row_class.push_back(static_cast<Node>(cost->rows()));
  column_class.push_back(static_cast<Node>(cost->columns()));
  cost = std::make_unique<BorderedCost>(std::move(cost));
}

Masses Condensed::condense(const Masses& full) const {
  return {add_up(full.rows, row_class, cost->rows(), full.total_units),
          add_up(full.columns, column_class, cost->columns(), full.total_units), full.total_units,
          full.rounding_units, full.bordered};
}

Start Condensed::condense(const Start& full) const {
  std::vector<Arc> arcs = full.plan;
  for (Arc& arc : arcs) arc = {row_class[arc.row], column_class[arc.column], arc.cost, arc.flow};
  const auto ends = [](const Arc& arc) { return std::tuple(arc.column, arc.row); };
  std::ranges::sort(arcs, {}, ends);
  Start start{{of_classes(full.potentials.u, row_class, cost->rows()),
               of_classes(full.potentials.v, column_class, cost->columns())},
              full.cost_scale,
              {}};
  for (const Arc& arc : arcs) {
    if (!start.plan.empty() && ends(start.plan.back()) == ends(arc)) {
      start.plan.back().flow += arc.flow;
    } else {
      start.plan.push_back(arc);
    }
  }
  return start;
}

Solution Condensed::expand(Solution solution, const Masses& full) const {
  solution.plan = split_shipments<Shipment>(
      solution.plan, &Shipment::units, members_of(full.rows, row_class, cost->rows()),
      members_of(full.columns, column_class, cost->columns()));
  solution.potentials = {of_members(solution.potentials.u, row_class),
                         of_members(solution.potentials.v, column_class)};
  return solution;
}

}  // namespace longgrain::ot
