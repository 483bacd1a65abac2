#include "ot/points/renumbering.hpp"

#include <algorithm>
#include <utility>

namespace longgrain::ot {

std::vector<Node> inverse(std::span<const Node> order) {
  std::vector<Node> places(order.size());
  for (Node place = 0; const Node node : order) places[node] = place++;
  return places;
}

Result in_order(const Result& result, std::span<const Node> rows, std::span<const Node> columns) {
  Result ordered{.value = result.value,
                 .cost = result.cost,
                 .gap = result.gap,
                 .u = in_order<double>(result.u, rows),
                 .v = in_order<double>(result.v, columns),
                 .summary = result.summary,
                 .mass_price = result.mass_price};
  const Plan& plan = result.plan;
  if (plan.mass.empty()) return ordered;
  ordered.plan = {std::ssize(rows), std::ssize(columns), {0}, {}, {}};
  ordered.plan.column.reserve(plan.mass.size());
  ordered.plan.mass.reserve(plan.mass.size());
  const std::vector<Node> places = inverse(columns);
  std::vector<std::pair<Node, double>> row;
  for (const Node i : rows) {
    row.clear();
    for (Index at = plan.row_start[i]; at < plan.row_start[i + 1]; ++at) {
      row.emplace_back(places[plan.column[at]], plan.mass[at]);
    }
    std::ranges::sort(row);
    for (const auto& [column, mass] : row) {
      ordered.plan.column.push_back(column);
      ordered.plan.mass.push_back(mass);
    }
    ordered.plan.row_start.push_back(std::ssize(ordered.plan.mass));
  }
  return ordered;
}

}  // namespace longgrain::ot
