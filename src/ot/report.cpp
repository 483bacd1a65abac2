#include "ot/report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "ot/cost/passes.hpp"
#include "ot/plan/certifier.hpp"

namespace longgrain::ot {
namespace {

// A mass too small to matter to the solver is still an error if it has nowhere to go.
void check_unserved_nodes(const Problem& problem, const Solution& solution, Context& context) {
  std::vector<bool> rows(problem.rows());
  std::vector<bool> columns(problem.columns());
  for (Index i = 0; i < problem.rows(); ++i) rows[i] = problem.a[i] > 0;
  for (Index j = 0; j < problem.columns(); ++j) columns[j] = problem.b[j] > 0;
  for (const Shipment& shipment : solution.plan) {
    rows[shipment.row] = false;
    columns[shipment.column] = false;
  }
  const auto any = [](const std::vector<bool>& flags) {
    return std::ranges::find(flags, true) != flags.end();
  };
  if (!any(rows) && !any(columns)) return;
  const std::vector<double> u = row_transform(*problem.cost, solution.potentials.v, context);
  for (Index i = 0; i < problem.rows(); ++i) rows[i] = rows[i] && u[i] >= kLargestCost;
  if (any(rows)) throw Blocked(rows, std::vector<bool>(problem.columns()));
  const std::vector<double> v = column_transform(*problem.cost, solution.potentials.u, context);
  for (Index j = 0; j < problem.columns(); ++j) columns[j] = columns[j] && v[j] >= kLargestCost;
  if (!any(columns)) return;
  columns.flip();
  throw Blocked(std::vector<bool>(problem.rows(), true), columns);
}

// Nodes with no mass get the largest potentials that keep u + v <= C.
void fill_absent_nodes(const Problem& problem, Potentials& potentials, Context& context) {
  const auto fill = [](std::vector<double>& values, const auto& transform) {
    if (std::ranges::find(values, kAbsent) == values.end()) return;
    const std::vector<double> largest = transform();
    for (std::size_t node = 0; node < values.size(); ++node) {
      if (values[node] == kAbsent) values[node] = largest[node] < kLargestCost ? largest[node] : 0;
    }
  };
  fill(potentials.v, [&] { return column_transform(*problem.cost, potentials.u, context); });
  fill(potentials.u, [&] { return row_transform(*problem.cost, potentials.v, context); });
}

double sum_rounded_down(double first, double second) {
  double lost = 0;
  const double sum = two_sum(first, second, lost);
  return lost < 0 ? std::nextafter(sum, -kInfinity) : sum;
}

// Exact where a shipment takes all of a row's mass, and where the weights are whole numbers.
double mass_of(Units units, const Marginal& rows, Node row) {
  if (units == rows.units[row]) return rows.weights[row];
  return std::ldexp(static_cast<double>(units), -61) *
         (rows.weights[row] / std::ldexp(static_cast<double>(rows.units[row]), -61));
}

// Sorts the shipments into rows, and joins those of the same pair.
Plan compress(std::vector<Shipment> shipments, const Marginal& rows, Index columns) {
  Plan plan{std::ssize(rows.units), columns, std::vector<Index>(rows.units.size() + 1), {}, {}};
  std::ranges::sort(shipments, {}, [&](const Shipment& s) { return (s.row * columns) + s.column; });
  Units units = 0;
  for (auto at = shipments.begin(); at != shipments.end(); ++at) {
    units += at->units;
    const auto next = at + 1;
    if (next != shipments.end() && next->row == at->row && next->column == at->column) continue;
    ++plan.row_start[at->row + 1];
    plan.column.push_back(at->column);
    plan.mass.push_back(mass_of(std::exchange(units, 0), rows, at->row));
  }
  std::partial_sum(plan.row_start.begin(), plan.row_start.end(), plan.row_start.begin());
  return plan;
}

struct NodeSet {
  Infeasible::Indices nodes;
  double mass = 0;
};

NodeSet nodes_where(const std::vector<bool>& flags, bool wanted, const Marginal& marginal) {
  NodeSet set;
  for (Index node = 0; node < std::ssize(flags); ++node) {
    if (flags[node] != wanted || marginal.weights[node] == 0) continue;
    set.nodes.push_back(node);
    set.mass += marginal.weights[node];
  }
  return set;
}

// As in "rows 1, 4, 5 (mass 0.3)".
std::string describe(const NodeSet& set, std::string_view kind) {
  constexpr std::size_t kMostListed = 12;
  if (set.nodes.empty()) return concat("no ", kind);
  std::string text = concat(kind, set.nodes.size() > 1 ? "s " : " ", set.nodes[0]);
  for (std::size_t at = 1; at < std::min(set.nodes.size(), kMostListed); ++at) {
    text += concat(", ", set.nodes[at]);
  }
  if (set.nodes.size() > kMostListed)
    text += concat(" and ", set.nodes.size() - kMostListed, " more");
  return concat(text, " (mass ", set.mass, ")");
}

}  // namespace

Result report_solution(const Problem& problem, Solution solution, bool transposed,
                       Context& context) {
  check_unserved_nodes(problem, solution, context);
  const Marginal& rows = transposed ? problem.masses->columns : problem.masses->rows;
  const std::span<const double> offsets = problem.cost->row_offsets();
  Result result;
  result.gap = accurate_sum(rows.weights) * proved_gap(problem, solution.plan, solution.potentials);
  AccurateSum cost;
  for (Shipment& shipment : solution.plan) {
    const double entry = shipment.cost + offsets[shipment.row];
    if (transposed) std::swap(shipment.row, shipment.column);
    cost.add(mass_of(shipment.units, rows, shipment.row) * entry);
  }
  result.value = result.cost = cost.value();
  if (!std::isfinite(result.value)) {
    reject("the plan's cost overflows float64; scale cost or the weights toward 1");
  }
  result.plan =
      compress(std::move(solution.plan), rows, transposed ? problem.rows() : problem.columns());

  fill_absent_nodes(problem, solution.potentials, context);
  result.u = std::move(solution.potentials.u);
  result.v = std::move(solution.potentials.v);
  std::ranges::transform(result.u, offsets, result.u.begin(), sum_rounded_down);
  if (transposed) result.u.swap(result.v);
  return result;
}

// No pair leads from the rows inside to the columns outside. Seen transposed, the sides swap.
Infeasible report_blocked(const Problem& problem, const Blocked& blocked, bool transposed) {
  const auto rows_where = [&](bool blocking) {
    return transposed ? nodes_where(blocked.columns, !blocking, problem.masses->columns)
                      : nodes_where(blocked.rows, blocking, problem.masses->rows);
  };
  const auto columns_where = [&](bool open) {
    return transposed ? nodes_where(blocked.rows, !open, problem.masses->rows)
                      : nodes_where(blocked.columns, open, problem.masses->columns);
  };
  NodeSet rows = rows_where(true);
  NodeSet columns = columns_where(true);
  std::string message = concat("cost allows no plan: ", describe(rows, "row"), " may ship to ",
                               columns.nodes.empty() ? "" : "only ", describe(columns, "column"));
  if (const NodeSet starved = columns_where(false); starved.nodes.size() < columns.nodes.size()) {
    message += concat(", which leaves ", describe(rows_where(false), "row"), " to serve ",
                      describe(starved, "column"));
  }
  return {message, std::move(rows.nodes), std::move(columns.nodes)};
}

}  // namespace longgrain::ot
