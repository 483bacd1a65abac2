#include "ot/warm_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "ot/cost_scale.hpp"
#include "ot/exact/coarse_to_fine.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

void check_potentials(const std::vector<double>& potentials, Index count, const char* name) {
  if (std::ssize(potentials) != count) {
    reject("warm_start has ", potentials.size(), " entries in ", name, ", but this problem needs ",
           count);
  }
  for (Index k = 0; k < count; ++k) {
    if (!std::isfinite(potentials[k])) {
      reject("warm_start's ", name, "[", k, "] is ", potentials[k], ", but must be finite");
    }
  }
}

void check_plan(const Plan& plan, Index rows, Index columns) {
  const bool well_formed =
      std::ssize(plan.row_start) == rows + 1 && plan.row_start.front() == 0 &&
      std::ranges::is_sorted(plan.row_start) && plan.row_start.back() == std::ssize(plan.mass) &&
      plan.column.size() == plan.mass.size() &&
      std::ranges::all_of(plan.column, [&](Index j) { return j >= 0 && j < columns; }) &&
      std::ranges::all_of(plan.mass, [](double mass) { return std::isfinite(mass) && mass >= 0; });
  if (!well_formed) reject("warm_start's plan is not a plan of ", rows, " by ", columns);
}

std::vector<Arc> flows_of(const Problem& problem, const Plan& plan, bool transposed) {
  const double total = std::reduce(plan.mass.begin(), plan.mass.end());
  std::vector<Arc> arcs;
  for (Node i = 0; i + 1 < std::ssize(plan.row_start); ++i) {
    for (Index at = plan.row_start[i]; at < plan.row_start[i + 1]; ++at) {
      Arc arc{
          .row = i, .column = static_cast<Node>(plan.column[at]), .flow = plan.mass[at] / total};
      if (transposed) std::swap(arc.row, arc.column);
      if (arc.flow > 0 && problem.a[arc.row] > 0 && problem.b[arc.column] > 0) arcs.push_back(arc);
    }
  }
  return arcs;
}

}  // namespace

std::optional<Start> start_from_result(const Problem& problem, const Result& earlier,
                                       bool transposed, Context& context) {
  const Index rows = transposed ? problem.columns() : problem.rows();
  const Index columns = transposed ? problem.rows() : problem.columns();
  check_potentials(earlier.u, rows, "u");
  check_potentials(earlier.v, columns, "v");
  if (!earlier.plan.mass.empty()) check_plan(earlier.plan, rows, columns);

  // Any constant belongs with the row offsets, where it costs no digits.
  std::vector<double> v = transposed ? earlier.u : earlier.v;
  const double shift = v[std::ranges::max_element(problem.b) - problem.b.begin()];
  for (double& potential : v) potential -= shift;

  Start start{potentials_from_columns(problem, std::move(v), context), 0, {}};
  start.cost_scale = std::min(probe_scale(problem, start.potentials, context),
                              probe_scale(problem, zero_potentials(problem), context));
  if (is_misleading(problem, start, context)) return std::nullopt;
  if (!earlier.plan.mass.empty()) start.plan = flows_of(problem, earlier.plan, transposed);
  return start;
}

}  // namespace longgrain::ot
