#include "ot/grid/grid_cost.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "base/scramble.hpp"
#include "ot/grid/thinning.hpp"
#include "ot/points/distance.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {
namespace {

void keep_distinct(std::vector<Node>& steps) {
  std::ranges::sort(steps);
  steps.erase(std::ranges::unique(steps).begin(), steps.end());
}

// Thins the lattice until about `count` cells have mass.
Groups merge_cells(Lattice& lattice, std::span<const double> masses, Index count) {
  Groups groups{std::vector<Node>(masses.size()), {masses.begin(), masses.end()}};
  std::iota(groups.representatives.begin(), groups.representatives.end(), 0);
  for (const Node cell : nodes_with_mass(masses))
    groups.members.push_back({cell, cell, masses[cell]});
  while (2 * count_with_mass(groups.masses) > 3 * count) {
    const std::optional<Thinning> thinning = Thinning::of(lattice);
    if (!thinning) break;
    groups = {thinning->pick(groups.representatives), thinning->add_up(groups.masses),
              thinning->share_out(groups.members)};
    lattice = thinning->coarse();
  }
  return groups;
}

}  // namespace

// A step off an edge lands on some far cell, which is priced like any other and simply loses.
GridCost::Side::Side(Lattice positions)
    : lattice(std::move(positions)), size(lattice.size()), cells(lattice.cells()), around{0} {
  for (Index axis = 0; axis < lattice.dimensions(); ++axis) {
    if (lattice.length(axis) == 1) continue;
    const auto stride = static_cast<Node>(lattice.stride(axis));
    for (const Node step : adjacent) around.insert(around.end(), {step - stride, step + stride});
    around.insert(around.end(), {-stride, stride});
    adjacent.insert(adjacent.end(), {-stride, stride});
  }
  keep_distinct(around);
}

GridCost::GridCost(Lattice rows, Lattice columns, Norm norm)
    : rows_(std::move(rows)), columns_(std::move(columns)), norm_(norm), offsets_(rows_.size) {}

void GridCost::prepare(const Pass& pass, Context& context) const {
  context.for_both_sides(
      rows(), columns(),
      [&] {
        if (pass.rows_search())
          rows_.best = best_partners(rows_.lattice, columns_.lattice, pass.v, norm_);
      },
      [&] {
        if (pass.columns_search())
          columns_.best = best_partners(columns_.lattice, rows_.lattice, pass.u, norm_);
      });
}

struct GridCost::Offering {
  const Side* own;
  const Side* other;
  Range cells;
  std::span<const double> own_potentials;
  std::span<const double> other_potentials;
  Shortlists* lists;
  const PricingJob* job;
};

template <int Dimensions>
void GridCost::offer_candidates(const Offering& offering) const {
  const auto& [own, other, cells, own_potentials, potentials, lists, job] = offering;
  const Index dimensions = Dimensions > 0 ? Dimensions : own->cells.dimensions;
  const double* places = other->cells.coordinates.data();
  const std::uint64_t seed = scramble(job->seed);
  std::vector<Node> candidates(other->around.size() + own->adjacent.size());
  for (Index cell = cells.begin; cell < cells.end; ++cell) {
    const Node best = own->best[cell];
    const double& limit = lists->limits()[cell];
    if (own_potentials[cell] == kAbsent || best == kNoPartner || limit == -kInfinity) continue;
    Index count = 0;
    for (const Node step : other->around) {
      candidates[count] = best + step;
      count += static_cast<Index>(best + step >= 0 && best + step < other->size);
    }
    for (const Node step : own->adjacent) {
      const Node partner = own->best[std::clamp<Index>(cell + step, 0, own->size - 1)];
      bool known = false;
      for (Index at = 0; at < count; ++at) known |= candidates[at] == partner;
      candidates[count] = partner;
      count += static_cast<Index>(!known);
    }
    const std::span<const double> point(&own->cells.coordinates[cell * dimensions], dimensions);
    for (const Node partner : std::span(candidates).first(count)) {
      const double noise = scrambled_fraction(seed + (cell * other->size) + partner);
      const double cost = distance(norm_, point, places + (partner * dimensions));
      const double key =
          ((cost - potentials[partner]) - own_potentials[cell]) - (job->jitter * noise);
      if (key < limit) lists->offer(cell, partner, key);
    }
  }
}

void GridCost::price(Range block, const PricingJob& job) const {
  const auto& [u, v] = *job.potentials;
  for (Index i = block.begin; i < block.end; ++i) {
    if (u[i] != kAbsent) job.transform[i] = lowest_slack(rows_, columns_, i, v);
  }
  for (const Offering& offering :
       {Offering{&rows_, &columns_, block, u, v, job.rows, &job},
        Offering{&columns_, &rows_, columns_for(block), v, u, job.columns, &job}}) {
    if (rows_.cells.dimensions == 2) {
      offer_candidates<2>(offering);
    } else {
      offer_candidates<0>(offering);
    }
  }
}

void GridCost::list_below(Index i, double u, std::span<const double> v, PairList& pairs) const {
  for (Node j = 0; j < columns(); ++j) {
    const double cost = distance(norm_, rows_.cells[i], columns_.cells[j].data());
    if (cost - v[j] >= u) continue;
    pairs.columns.push_back(j);
    pairs.costs.push_back(cost);
  }
}

void GridCost::gather(std::span<Arc> arcs) const {
  for (Arc& arc : arcs) {
    arc.cost = distance(norm_, rows_.cells[arc.row], columns_.cells[arc.column].data());
  }
}

double GridCost::lowest_slack(const Side& own, const Side& other, Index cell,
                              std::span<const double> potentials) const {
  const Node best = own.best[cell];
  if (best == kNoPartner) return kInfinity;
  return distance(norm_, own.cells[cell], other.cells[best].data()) - potentials[best];
}

void GridCost::transform_rows(Range block, std::span<const double> v, std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) u[i] = lowest_slack(rows_, columns_, i, v);
}

void GridCost::transform_columns(Range block, std::span<const double> u,
                                 std::span<double> v) const {
  const Range own = columns_for(block);
  for (Index j = own.begin; j < own.end; ++j) {
    v[j] = std::min(v[j], lowest_slack(columns_, rows_, j, u));
  }
}

CoarseProblem GridCost::coarsen(std::span<const double> a, std::span<const double> b, Index rows,
                                Index columns, Context& /*context*/) const {
  Lattice from = rows_.lattice;
  Lattice to = columns_.lattice;
  CoarseProblem coarse{.rows = merge_cells(from, a, rows), .columns = merge_cells(to, b, columns)};
  coarse.cost = std::make_unique<GridCost>(std::move(from), std::move(to), norm_);
  return coarse;
}

}  // namespace longgrain::ot
