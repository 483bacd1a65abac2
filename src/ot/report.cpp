#include "ot/report.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/bucket_sort.hpp"
#include "base/summation.hpp"
#include "base/text.hpp"
#include "ot/cost/passes.hpp"
#include "ot/penalty/penalty.hpp"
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
  return std::ldexp(static_cast<double>(units), -kUnitBits) *
         (rows.weights[row] / std::ldexp(static_cast<double>(rows.units[row]), -kUnitBits));
}

// Sorts the shipments into the caller's rows, and joins those of the same pair.
Plan compress(const Problem& problem, std::vector<Shipment> shipments, Framing framing) {
  const Marginal& rows = framing.transposed ? problem.masses->columns : problem.masses->rows;
  const Index border = framing.mass ? 1 : 0;
  Plan plan{problem.rows() - border, problem.columns() - border, {0}, {}, {}};
  if (framing.transposed) {
    std::swap(plan.rows, plan.columns);
    for (Shipment& shipment : shipments) std::swap(shipment.row, shipment.column);
  }
  const auto capacity = [&](Node i, Node j) {
    if (problem.penalty == nullptr) return kInfinity;
    return framing.transposed ? problem.penalty->given_capacity(j, i)
                              : problem.penalty->given_capacity(i, j);
  };
  Buckets<Shipment> by_row =
      bucket_sort<Shipment>(shipments, plan.rows, [](const Shipment& s) { return s.row; });
  plan.column.reserve(shipments.size());
  plan.mass.reserve(shipments.size());
  for (Node i = 0; i < plan.rows; ++i) {
    const std::span<Shipment> row = by_row[i];
    if (!std::ranges::is_sorted(row, {}, &Shipment::column))
      std::ranges::sort(row, {}, &Shipment::column);
    for (auto at = row.begin(); at != row.end();) {
      const Node j = at->column;
      Units units = 0;
      for (; at != row.end() && at->column == j; ++at) units += at->units;
      plan.column.push_back(j);
      plan.mass.push_back(std::min(mass_of(units, rows, i), capacity(i, j)));
    }
    plan.row_start.push_back(std::ssize(plan.mass));
  }
  return plan;
}

// The border's potentials become the price of the mass, and the others' distance from being unused.
void report_partial_potentials(Potentials potentials, double offset, Result& result) {
  auto& [u, v] = potentials;
  const double last_u = u.back();
  const double last_v = v.back();
  u.pop_back();
  v.pop_back();
  for (double& value : u) value = std::min(0.0, sum_rounded_down(value, last_v));
  for (double& value : v) value = std::min(0.0, sum_rounded_down(value, last_u));
  result.mass_price = sum_rounded_down(offset, sum_rounded_down(-last_u, -last_v));
  result.u = std::move(u);
  result.v = std::move(v);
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

Result report_solution(const Problem& problem, Solution solution, Framing framing,
                       Context& context) {
  check_unserved_nodes(problem, solution, context);
  const Marginal& rows = framing.transposed ? problem.masses->columns : problem.masses->rows;
  const std::span<const double> offsets = problem.cost->row_offsets();
  const double total_mass = accurate_sum(rows.weights);
  Result result;
  result.gap = total_mass * proved_gap(problem, solution);
  if (framing.mass) {
    std::erase_if(solution.plan, [&](const Shipment& shipment) {
      return shipment.row + 1 == problem.rows() || shipment.column + 1 == problem.columns();
    });
  }
  AccurateSum cost;
  for (const Shipment& shipment : solution.plan) {
    const Node row = framing.transposed ? shipment.column : shipment.row;
    cost.add(mass_of(shipment.units, rows, row) * (shipment.cost + offsets[shipment.row]));
  }
  result.cost = cost.value();
  result.value = result.cost + (total_mass * solution.penalty);
  if (!std::isfinite(result.value)) {
    reject("the plan's cost overflows float64; scale cost or the weights toward 1");
  }
  context.monitor.poll();
  result.plan = compress(problem, std::move(solution.plan), framing);

  fill_absent_nodes(problem, solution.potentials, context);
  if (framing.mass) {
    report_partial_potentials(std::move(solution.potentials), offsets.front(), result);
  } else {
    result.u = std::move(solution.potentials.u);
    result.v = std::move(solution.potentials.v);
    std::ranges::transform(result.u, offsets, result.u.begin(), sum_rounded_down);
  }
  if (framing.transposed) result.u.swap(result.v);
  return result;
}

// No pair with room leads from the rows inside to the columns outside. Seen transposed, the sides
// swap.
Infeasible report_blocked(const Problem& problem, const Blocked& blocked, Framing framing) {
  const bool transposed = framing.transposed;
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
  const bool capped = problem.penalty != nullptr && problem.penalty->has_capacity();
  const double stuck = problem.share(blocked.unplaced) * accurate_sum(problem.masses->rows.weights);
  if (framing.mass) {
    std::erase(rows.nodes, (transposed ? problem.columns() : problem.rows()) - 1);
    std::erase(columns.nodes, (transposed ? problem.rows() : problem.columns()) - 1);
    std::string message = concat("mass is ", *framing.mass, ", but the allowed pairs ",
                                 capped ? "and Capacity " : "", "cannot carry that much");
    if (stuck > 0) message += concat(": at most ", std::max(0.0, *framing.mass - stuck));
    return {message, std::move(rows.nodes), std::move(columns.nodes)};
  }
  const NodeSet starved = columns_where(false);
  if (capped) {
    const std::string culprits = starved.nodes.size() < rows.nodes.size() && !starved.nodes.empty()
                                     ? describe(starved, "column") + " cannot be filled"
                                     : describe(rows, "row") + " cannot ship everything";
    std::string message = concat("cost and Capacity allow no plan: ", culprits);
    if (stuck > 0) message += concat("; at least ", stuck, " is left over");
    return {message, std::move(rows.nodes), std::move(columns.nodes)};
  }
  std::string message = concat("cost allows no plan: ", describe(rows, "row"), " may ship to ",
                               columns.nodes.empty() ? "" : "only ", describe(columns, "column"));
  if (starved.nodes.size() < columns.nodes.size()) {
    message += concat(", which leaves ", describe(rows_where(false), "row"), " to serve ",
                      describe(starved, "column"));
  }
  return {message, std::move(rows.nodes), std::move(columns.nodes)};
}

}  // namespace longgrain::ot
