// Dense DROT. A step is two launches: one over the matrix, which leaves partial sums, and one that
// adds those up in a fixed order and steps the potentials. With no atomics, runs repeat exactly.
#pragma once

#include <cstdint>

#include "device/runtime.hpp"
#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::ot::cuda {

// A thread reads and writes 16 bytes of a row at a time.
template <class T>
constexpr int kPackWidth = 16 / sizeof(T);

// The step is X+ = prox([X + rho (u 1' + 1 v' - C)]_+), where the prox is that of Shrinkage.
template <class T>
struct DenseState {
  Pointer<T> x;
  Pointer<const T> cost;      // Reduced against the start. +infinity in the padding.
  Pointer<const T> capacity;  // Null for none.
  Index rows;
  Index stride;        // Whole packs.
  Index covered_rows;  // The penalty leaves out the rest.
  Index covered_columns;
  double quadratic;
  double group_weight;
  Pointer<const double> u;  // The change since the start.
  Pointer<const double> v;
  Pointer<const double> rho;  // In memory, so that a recorded step outlives a change to it.
};

// Block k is tile k % across of band k / across.
template <class T>
struct PartialSums {
  Index across;
  Pointer<T> rows;         // [tile][row]
  Pointer<T> columns;      // [band][stride]
  Pointer<double> totals;  // [block]
};

// A step with no groups. A tile is a warp wide, and each of its warps has `depth` rows.
//
// A step that reads C stores X+ - rho C, so that the next need not: 3 + 2 words for each entry of a
// pack that holds mass. Most hold none, which a bit records, and those cost 1 word: C.
template <class T>
struct EntryStep {
  static constexpr int kThreads = 256;
  static constexpr int kWarps = kThreads / device::kWarp;
  static constexpr int kRowsInFlight = 4;
  static constexpr int kDeepest = 32;
  DenseState<T> state;
  int depth;  // A multiple of kRowsInFlight.
  bool reads_cost;
  Pointer<std::uint32_t> live;  // [thread]: which of its packs may hold mass
  PartialSums<T> sums;
};

// Where groups matter, a band is a run of whole groups, and a tile is a few packs wide. The band's
// rows are shared among strands, each within one group, so groups may have any sizes.
constexpr int kStrands = 64;
constexpr int kPacksAcross = 4;

struct Strand {
  Node first_row = 0;  // Then every `peers`-th,
  Node end_row = 0;    // up to the end of the group.
  std::int16_t first_peer = 0;
  std::int16_t peers = 0;  // The strands of its group, itself included.
  Node rounds = 0;         // The most rows of any strand of the band.
};

// A step with groups. It reads 2 words an entry for the norms, and goes over the groups that hold
// mass again, from cache.
template <class T>
struct GroupStep {
  static constexpr int kThreads = kStrands * kPacksAcross;
  DenseState<T> state;
  Pointer<const Strand> strands;  // [band][kStrands]
  PartialSums<T> sums;
};

template <class T>
struct DualSide {
  Pointer<double> potentials;
  Pointer<double> residuals;
  Pointer<const double> masses;
  Index count;
  double with_mass;
  Pointer<const T> sums;  // [part][stride]
  Index parts;
  Index stride;
};

// The step of DenseDuals, with any number of blocks.
template <class T>
struct DualStep {
  static constexpr int kThreads = 256;
  DualSide<T> rows;
  DualSide<T> columns;
  Pointer<const double> totals;
  Index total_count;
  Pointer<const double> rho;
  Pointer<const double> old_excess;  // sum(r)
  Pointer<double> new_excess;
};

struct GapTerms {
  double gap;
  double value;
  double moved;  // Squared.
};

// The terms of a Reading, for each tile of strands. With Z = u 1' + 1 v' - C:
//
//   value = <C, X> + h(X)        gap = h(X) + h*(Z) - <Z, X>
//
// To keep h* finite, it lets no entry or group exceed its column's mass. To tell how far X has
// moved with no second matrix, each thread keeps a sum of its entries under random signs.
template <class T>
struct MeasureGap {
  static constexpr int kThreads = kStrands * kPacksAcross;
  DenseState<T> state;
  Pointer<const Strand> strands;
  Index across;
  Pointer<const double> column_masses;  // [stride]
  Pointer<T> sketch;                    // [thread]
  Pointer<GapTerms> terms;              // [block]
};

}  // namespace longgrain::ot::cuda
