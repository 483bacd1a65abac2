// The contract between the transport solvers and their inner loops. Plain structs and raw pointers
// only, because kernel files are compiled once per instruction set (see base/vec.hpp).
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace ot {

constexpr int kTileRows = 4;     // Rows that share one read of the column vectors.
constexpr int kChunk = 64;       // Columns that share one bit mask.
constexpr int kSliceWidth = 16;  // Working-set columns that step side by side.

struct RowScan {
  double lowest;  // NaN if the row holds one.
  double least_magnitude;
};

// A row of C, seen as cost[j] - offset, and its potential.
template <class T>
struct CostRow {
  const T* cost;
  double offset;
  double u;
};

// Prices kTileRows rows in float64, reading each entry of C once:
//
//   slack_ij = (C_ij - offset_i) - v_j
//   key_ij   = (slack_ij - u_i) - jitter * noise_j
template <class T>
struct PriceTile {
  CostRow<T> rows[kTileRows];  // NOLINT(modernize-avoid-c-arrays): no std::array in kernels
  std::int64_t columns;
  const double* v;
  const double* noise;
  double jitter;
  const double* column_limit;

  double* lowest_slack;        // [row]: over all columns
  double* lowest_key;          // [row * chunks + chunk]
  std::uint64_t* column_hits;  // [chunk]: the columns that hold a key under their limit
};

// One DROT step on a block of rows, with potentials that are already multiplied by rho:
//
//   X+ = [X + u 1' + 1 v' - rho (C - offset 1')]_+
//
// A step that reads C stores X+ - rho (C - offset 1'), so the next one need not read C. The pair
// moves 3 + 2 words per entry.
template <class T>
struct DenseStep {
  T* x;
  std::int64_t x_stride;
  const T* cost;  // Null on the step that skips C.
  std::int64_t cost_stride;
  std::int64_t rows;
  std::int64_t columns;
  T rho;
  const T* offset;
  const T* u;
  const T* v;

  T* row_sums;     // Set to X+ 1.
  T* column_sums;  // X+' 1 is added.
};

// A Halpern step: z+ = keep * (2 T(z) - z) + (1 - keep) * anchor, where T is the DROT step.
// `Nodes` is the part of z that belongs to rows or to columns.
template <class T>
struct Nodes {
  T* potential;
  const T* anchor;
  const T* mass;
  const T* step;
  T* image;        // Set to the potentials of T(z).
  const T* reach;  // Those are clamped to [-reach, reach].
};

// The prox of Quadratic, GroupLasso and Capacity on entries y that have been clamped at zero:
//
//   y = min(capacity, y [1 - step group / |y_g|]_+ / (1 + step quadratic))
template <class T>
struct Shrinkage {
  T quadratic;
  T group;
  const T* capacity;  // Null for none.
};

// What the penalty makes of a working set's entry. The entries of a group have the same step.
enum GroupLink : std::uint8_t { kExempt, kOpensGroup, kJoinsGroup };

// One step on slices of a working set. A slice holds kSliceWidth columns, and entry k of its
// column l lies at start[slice] + k * kSliceWidth + l, so a vector holds one entry of each column.
//
//   image     = prox([x + step (u_row + v - cost)]_+)
//   reflected = 2 image - x
//   v image   = v + column step (b - column sum of reflected)
template <class T>
struct SparseStep {
  const std::int64_t* start;
  std::int64_t first_slice;
  std::int64_t last_slice;
  const std::int32_t* row;
  const T* cost;
  const T* step;
  const T* anchor;
  T* x;
  T* image;         // Set for the slices' entries if `keep_image`, else scratch for one slice.
  bool keep_image;  // Writing it costs cache, so only the last step of a run does.
  T keep;
  const T* u;
  Nodes<T> columns;
  const T* link;  // A GroupLink for each entry. Null if there is no shrinkage.
  Shrinkage<T> shrinkage;
  T* scratch;  // For one slice, if there are groups.
  void (*prox)(const void* state, std::int64_t slice, T* image);  // Any other prox, or null.
  const void* prox_state;

  T* row_sums;  // The row sums of `reflected` are added.
};

// A dense DROT step on a run of entries that lie in one column and one group, in two halves, so
// that any prox can come between them. The potentials are already multiplied by rho.
template <class T>
struct DenseRun {
  T* x;
  const T* cost;
  std::int64_t count;
  T rho;
  const T* u;
  T v;
  T* row_sums;
};

template <class T>
struct Kernels {
  RowScan (*scan_row)(const T* cost, std::int64_t columns);
  // min_j (C_ij - offset_i) - v_j
  double (*transform_row)(const CostRow<T>& row, const double* v, std::int64_t columns);
  // v_j = min(v_j, (C_ij - offset_i) - u_i)
  void (*transform_columns)(const CostRow<T>& row, double* v, std::int64_t columns);
  // distance_j = min(distance_j, ((C_ij - offset_i) - v_j) - u_i). Returns the least distance, and
  // marks in `nearest`, a mask for each chunk, the columns that have it.
  double (*relax_row)(const CostRow<T>& row, const double* v, double* distance,
                      std::uint64_t* nearest, std::int64_t columns);
  void (*price_tile)(const PriceTile<T>& tile);
  // The columns of one chunk at which the key of one row of the tile is under `limit`.
  std::uint64_t (*keys_below)(const PriceTile<T>& tile, int row, std::int64_t chunk, double limit);
  // Writes the columns in [first, last) with (C_ij - offset_i) - v_j < u_i, and their costs, and
  // returns how many.
  std::int64_t (*list_below)(const CostRow<T>& row, const double* v, std::int64_t first,
                             std::int64_t last, std::int32_t* columns, double* costs);

  void (*dense_step)(const DenseStep<T>& step);
  // x = [x + u + v - rho cost]_+, and returns the sum of its squares.
  T (*clamp_run)(const DenseRun<T>& run);
  // x = min(factor x, capacity), which may be null. Adds x to the row sums and returns its sum.
  T (*scale_run)(const DenseRun<T>& run, T factor, const T* capacity);
  void (*sparse_step)(const SparseStep<T>& step);
  // Finishes a sparse step: adds up and clears the `parts` arrays of row sums that lie `count`
  // apart, and steps the row potentials. `count` is a multiple of kSliceWidth.
  void (*step_rows)(const Nodes<T>& rows, T keep, T* row_sums, int parts, std::int64_t count);
};

template <class T>
Kernels<T> kernels_for(Isa isa);

struct TreeKernels;
TreeKernels tree_kernels_for(Isa isa);

}  // namespace ot
}  // namespace longgrain
