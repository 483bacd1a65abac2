#include "ot/penalty/coverage.hpp"

#include <algorithm>
#include <utility>

#include "ot/penalty/support.hpp"

namespace longgrain::ot {
namespace {

double largest_rise(std::span<const double> from, std::span<const double> to) {
  double largest = -kInfinity;
  for (std::size_t node = 0; node < from.size(); ++node) {
    if (from[node] != kAbsent) largest = std::max(largest, to[node] - from[node]);
  }
  return largest;
}

// The most by which any u_i + v_j is higher in `to`. Infinite if there is no `from` yet.
double largest_rise(const Potentials& from, const Potentials& to) {
  if (from.u.empty()) return kInfinity;
  return std::max(0.0, largest_rise(from.u, to.u) + largest_rise(from.v, to.v));
}

}  // namespace

void Coverage::update(const Problem& problem, Estimate& estimate, double height, bool stranded,
                      Context& context) {
  const double rise =
      largest_rise(std::exchange(at_last_update_, estimate.potentials), estimate.potentials);
  const double expected = 3 * rise;
  const double widest = height / 2;
  const bool settled = expected < widest + (estimate.cost_scale / 4);
  const double wanted = settled ? expected : widest;
  const bool too_wide = listed_margin_ > wanted + ((estimate.cost_scale + height) / 10);
  margin_ = listed_margin_ - largest_rise(at_listing_, estimate.potentials);
  if (margin_ >= rise / 2 && !too_wide && !stranded) return;

  // Under a weak penalty, or for a stranded node, the threshold does not look far enough.
  Priced nearest;
  if (stranded || (!settled && height < 2 * estimate.cost_scale)) {
    nearest = shortlist(problem, estimate, context);
    problem.cost->gather(nearest.arcs);
    if (estimate.refreshes > 1) update_scale(estimate, nearest.arcs, nearest.row_transform);
  }
  cover(problem, estimate.set, estimate.potentials, wanted, std::move(nearest.arcs), context);
  at_listing_ = estimate.potentials;
  margin_ = listed_margin_ = wanted;
}

}  // namespace longgrain::ot
