#include "ot/penalty/capacity_check.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "ot/penalty/penalty.hpp"
#include "ot/plan/blocked.hpp"

namespace longgrain::ot {
namespace {

struct Shortage {
  std::vector<bool> nodes;
  Units units = 0;
};

Shortage shortage(const Problem& problem, std::span<const double> masses,
                  std::span<const double> room) {
  constexpr double kRoundingOfASum = 1e-9;
  Shortage found{std::vector<bool>(masses.size())};
  for (std::size_t node = 0; node < masses.size(); ++node) {
    if (room[node] >= masses[node] * (1 - kRoundingOfASum)) continue;
    found.nodes[node] = true;
    found.units += static_cast<Units>((masses[node] - room[node]) *
                                      static_cast<double>(problem.masses->total_units));
  }
  return found;
}

}  // namespace

void check_node_capacities(const Problem& problem, Context& context) {
  std::vector<double> row_room(problem.rows());
  std::vector<double> column_room(problem.columns());
  context.sweep(1, problem.rows(), 4 * problem.columns(), [&](int, Range block) {
    for (auto i = static_cast<Node>(block.begin); i < block.end; ++i) {
      for (Node j = 0; j < problem.columns(); ++j) {
        const double most = std::min({problem.penalty->capacity(i, j), problem.a[i], problem.b[j]});
        row_room[i] += most;
        column_room[j] += most;
      }
    }
  });
  const Units forgiven = problem.masses->rounding_units;
  if (const Shortage rows = shortage(problem, problem.a, row_room); rows.units > forgiven) {
    throw Blocked(rows.nodes, std::vector<bool>(problem.columns()), rows.units);
  }
  if (Shortage columns = shortage(problem, problem.b, column_room); columns.units > forgiven) {
    columns.nodes.flip();
    throw Blocked(std::vector<bool>(problem.rows(), true), columns.nodes, columns.units);
  }
}

}  // namespace longgrain::ot
