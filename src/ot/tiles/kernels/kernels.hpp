// The inner loops over tiles of distances. Plain structs and raw pointers only (see base/vec.hpp).
#pragma once

#include <cstdint>

#include "ot/kernels/tree_search.hpp"

namespace longgrain {

enum class Isa : std::uint8_t;

namespace ot::tiles {

// Coordinate c of member l of panel k is at (k * dimensions + c) * kPanel + l.
constexpr int kPanel = 8;

// Distances by subtraction, rounded just as `distance` rounds them:
//
//   tile[r * stride + j - first] = distance(points[r], member j of the panels), first <= j < last
struct DirectTile {
  Norm norm;
  std::int64_t dimensions;
  const double* const* points;
  std::int64_t rows;
  const double* panels;
  std::int64_t first;
  std::int64_t last;
  double* tile;
  std::int64_t stride;
};

// Turns a row of products x . y_j into distances: square + squares_j - 2 row_j, or its root.
struct Expansion {
  double* row;
  std::int64_t count;
  double square;
  const double* squares;
  bool root;
};

// An expanded square under this share of its terms has lost 8 bits.
constexpr double kCancellation = 0x1p-8;

// Turns a row of float32 products into lower bounds on distances:
//
//   lower_j = ((term + terms_j) - radius * radii_j) - scale * products_j, or the root of [that]_+
struct Screening {
  const float* products;
  std::int64_t count;
  double scale;
  double term;
  const double* terms;
  double radius;
  const double* radii;
  bool root;
  double* lower;
};

struct Sifted {
  std::int64_t count;
  double rest;  // The least slack of the others.
};

struct Kernels {
  void (*direct)(const DirectTile& tile);
  // Returns false, and leaves rubbish, if an entry cancelled.
  bool (*expand)(const Expansion& expansion);
  void (*screen)(const Screening& screening);
  // Lists, in rising order, the places where the slack costs_j - potentials_j is under `bar`.
  Sifted (*sift)(const double* costs, const double* potentials, std::int64_t count, double bar,
                 std::int32_t* places);
};

Kernels kernels_for(Isa isa);

}  // namespace ot::tiles
}  // namespace longgrain

#define LONGGRAIN_DECLARE_TILE_KERNELS(isa) \
  namespace longgrain::isa {                \
  ot::tiles::Kernels tile_kernels();        \
  }

LONGGRAIN_DECLARE_TILE_KERNELS(reference)
LONGGRAIN_DECLARE_TILE_KERNELS(baseline)
LONGGRAIN_DECLARE_TILE_KERNELS(avx2)
LONGGRAIN_DECLARE_TILE_KERNELS(avx512)
