// The contract for searching a tree of points. Like kernels.hpp, it holds plain structs only.
#pragma once

#include <cstdint>

namespace longgrain::ot {

constexpr int kFanOut = 8;
constexpr int kLeafSize = 16;
constexpr int kMostLevels = 10;
constexpr int kMostWanted = 32;
constexpr int kPatience = 64;

enum class Norm : std::uint8_t { kSquared, kEuclidean, kCityblock, kChebyshev };

// Points in leaves of kLeafSize, under boxes that come in families of kFanOut. Box k of level 0 is
// leaf k, and box k of any other level holds family k of the level below. The top is one family.
//
// Arrays are blocked, so that a vector holds one number of each member: coordinate c of member l
// of block k is at (k * dimensions + c) * members + l.
//
// In each box an affine function lies above the points' potentials p:
//
//   p(y) <= ceiling + slope . (y - centre)
//
// A constant would not do. Between clouds that lie apart p is steep, and only its bending tells
// which boxes can hold a row's best pairs.
struct TreeLevel {
  const double* centre;
  const double* half_width;
  const double* slope;
  const double* ceiling;  // -infinity for a box with no point that is present.
};

struct TreeView {
  Norm norm;
  std::int64_t dimensions;
  std::int64_t leaves;
  const double* points;
  const double* potentials;  // -infinity for padding, and for absent points.
  int height;
  TreeLevel levels[kMostLevels];  // NOLINT(modernize-avoid-c-arrays): no std::array in kernels
};

// Finds the points of lowest key = (distance - p) - u - jitter * noise, for noise in [0, 1). It may
// pass over one whose key is low enough only by its jitter.
//
// Where most points tie, no bound rules them out. So a search that has opened kPatience boxes
// settles for the bound of any box that ties to within rounding, unless that would take `lowest`
// from above u to below it. In a hurry it settles for every leaf from then on, after as many again
// for every box of the next level, and so on.
struct TreeQuery {
  const double* point;
  double u;
  double limit;  // Only keys under this are wanted,
  int wanted;    // and only so many, which may be none.
  bool wants_lowest;
  double jitter;
  std::uint64_t seed;

  std::int32_t* partners;  // By rising key.
  double* keys;
  bool hurried;
};

struct TreeFinds {
  double lowest;  // The least distance - p, if it is wanted, or a bound that was settled for.
  int count;
};

struct TreeKernels {
  TreeFinds (*search)(const TreeView& tree, const TreeQuery& query);
  // Calls found(state, partner, distance) for each point with distance - p < u, in rising order.
  void (*list)(const TreeView& tree, const double* point, double u,
               void (*found)(void* state, std::int32_t partner, double distance), void* state);
};

}  // namespace longgrain::ot
