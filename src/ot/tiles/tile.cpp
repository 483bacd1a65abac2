#include "ot/tiles/tile.hpp"

#include <algorithm>
#include <bit>

#include "ot/points/distance.hpp"

namespace longgrain::ot::tiles {
namespace {

// Scratch space only grows, so that it is cleared only once.
template <class Vector>
auto* room_for(Index count, Vector& scratch) {
  if (std::ssize(scratch) < count) scratch.resize(count);
  return scratch.data();
}

}  // namespace

// A product must be tall to pay for reading the targets. Subtraction is slow enough not to care.
Index strip_height(const Targets& targets) {
  constexpr Index kMostEntries = Index{1} << 24;
  const Index tallest = targets.is_screened() ? 128 : 16;
  const Index height = std::clamp<Index>(kMostEntries / targets.size(), 16, tallest);
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(height)));
}

void Tile::compute(std::span<const Node> queries, Range slots) {
  queries_.assign(queries.begin(), queries.end());
  slots_ = slots;
  const Index rows = std::ssize(queries);
  const Side& own = *direction_->queries;
  if (!targets_->is_screened()) {
    std::vector<const double*> points(rows);
    for (Index r = 0; r < rows; ++r) points[r] = own.cloud[queries[r]].data();
    targets_->panels().distances(points, slots, room_for(rows * slots.size(), bounds_),
                                 slots.size());
    return;
  }
  const Index dimensions = own.cloud.dimensions;
  const float* left = own.screen[queries.front()].data();
  if (queries.back() - queries.front() >= rows) {
    float* next = room_for(rows * dimensions, rounded_queries_);
    left = next;
    for (Index r = 0; r < rows; ++r) {
      prefetch(own.screen[queries[std::min(r + 2, rows - 1)]]);
      next = std::ranges::copy(own.screen[queries[r]], next).out;
    }
  }
  targets_->screened().points.multiply(direction_->blas, left, rows, slots,
                                       room_for(rows * slots.size(), products_), slots.size());
}

const double* Tile::open_row(Index row, std::span<const Partner> known) {
  query_ = queries_[row];
  const Index width = slots_.size();
  if (targets_->is_screened()) {
    const Screen& own = direction_->queries->screen;
    const Targets::Screened& other = targets_->screened();
    row_ = room_for(width, bounds_);
    kernels_.screen({.products = &products_[row * width],
                     .count = width,
                     .scale = 2 * own.unit * direction_->targets->screen.unit,
                     .term = own.terms[query_],
                     .terms = &other.terms[slots_.begin],
                     .radius = own.radii[query_],
                     .radii = &other.radii[slots_.begin],
                     .root = direction_->norm == Norm::kEuclidean,
                     .lower = row_});
  } else {
    row_ = &bounds_[row * width];
  }
  for (const Partner& partner : known) {
    const Index place = partner.slot - slots_.begin;
    if (static_cast<std::size_t>(place) < static_cast<std::size_t>(width)) row_[place] = kInfinity;
  }
  return row_;
}

Tile::Sifted Tile::sift(Range slots, double bar) {
  const double* bounds = row_ + (slots.begin - slots_.begin);
  Node* places = room_for(slots.size(), places_);
  const auto [count, rest] =
      kernels_.sift(bounds, &targets_->potentials()[slots.begin], slots.size(), bar, places);
  if (count == 0) return {{}, rest};
  const std::span<Partner> partners(room_for(count, partners_), count);
  for (Index k = 0; k < count; ++k) {
    partners[k] = {static_cast<Node>(slots.begin + places[k]), bounds[places[k]]};
  }
  if (targets_->is_screened()) recheck(slots, partners);
  return {partners, rest};
}

// Among ties, or where float32 is too coarse, so many pass that it pays to take the whole run.
void Tile::recheck(Range slots, std::span<Partner> partners) {
  constexpr Index kGainOfVectors = 10;
  const std::span<const double> point = direction_->queries->cloud[query_];
  if (std::ssize(partners) * kGainOfVectors > slots.size()) {
    const double* coordinates = point.data();
    targets_->panels().distances({&coordinates, 1}, slots, room_for(slots.size(), costs_), 0);
    for (Partner& partner : partners) partner.cost = costs_[partner.slot - slots.begin];
    return;
  }
  prefetch(point);
  for (Partner& partner : partners) {
    const std::span<const double> target = direction_->targets->cloud[targets_->node(partner.slot)];
    prefetch(target);
    partner.cost = distance(direction_->norm, point, target.data());
  }
}

}  // namespace longgrain::ot::tiles
