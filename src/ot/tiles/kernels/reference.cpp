#include <algorithm>
#include <cmath>

#include "ot/points/distance.hpp"
#include "ot/tiles/kernels/kernels.hpp"

namespace longgrain::reference {
namespace {

using ot::tiles::kPanel;

void direct(const ot::tiles::DirectTile& job) {
  for (Index r = 0; r < job.rows; ++r) {
    const std::span<const double> point(job.points[r], job.dimensions);
    for (Index j = job.first; j < job.last; ++j) {
      const double* member = job.panels + (j / kPanel * kPanel * job.dimensions) + (j % kPanel);
      job.tile[(r * job.stride) + j - job.first] = ot::distance(job.norm, point, member, kPanel);
    }
  }
}

bool expand(const ot::tiles::Expansion& job) {
  for (Index j = 0; j < job.count; ++j) {
    const double terms = job.square + job.squares[j];
    const double square = terms - (2 * job.row[j]);
    if (square < ot::tiles::kCancellation * terms) return false;
    job.row[j] = job.root ? std::sqrt(square) : square;
  }
  return true;
}

void screen(const ot::tiles::Screening& job) {
  for (Index j = 0; j < job.count; ++j) {
    const double square =
        ((job.term + job.terms[j]) - (job.radius * job.radii[j])) - (job.scale * job.products[j]);
    job.lower[j] = job.root ? std::sqrt(std::max(square, 0.0)) : square;
  }
}

ot::tiles::Sifted sift(const double* costs, const double* potentials, Index count, double bar,
                       ot::Node* places) {
  ot::tiles::Sifted sifted{0, ot::kInfinity};
  for (ot::Node j = 0; j < count; ++j) {
    const double slack = costs[j] - potentials[j];
    if (slack < bar) {
      places[sifted.count++] = j;
    } else {
      sifted.rest = std::min(sifted.rest, slack);
    }
  }
  return sifted;
}

}  // namespace

ot::tiles::Kernels tile_kernels() { return {direct, expand, screen, sift}; }

}  // namespace longgrain::reference
