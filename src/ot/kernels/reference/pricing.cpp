// The oracle for simd/pricing.cpp: the formulas of kernels.hpp, one entry at a time.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ot/kernels/variants.hpp"

namespace longgrain::reference {
namespace {

using ot::kChunk;
using std::int64_t;
using std::uint64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
double key(const ot::PriceTile<T>& tile, int r, int64_t j) {
  const double slack = (tile.rows[r].cost[j] - tile.rows[r].offset) - tile.v[j];
  return (slack - tile.rows[r].u) - (tile.jitter * tile.noise[j]);
}

template <class T>
ot::RowScan scan_row(const T* cost, int64_t columns) {
  ot::RowScan scan{kInfinity, kInfinity};
  for (int64_t j = 0; j < columns; ++j) {
    if (std::isnan(cost[j]) || cost[j] < scan.lowest) scan.lowest = cost[j];
    scan.least_magnitude = std::min<double>(scan.least_magnitude, std::abs(cost[j]));
  }
  return scan;
}

template <class T>
double transform_row(const ot::CostRow<T>& row, const double* v, int64_t columns) {
  double lowest = kInfinity;
  for (int64_t j = 0; j < columns; ++j)
    lowest = std::min(lowest, (row.cost[j] - row.offset) - v[j]);
  return lowest;
}

template <class T>
void transform_columns(const ot::CostRow<T>& row, double* v, int64_t columns) {
  for (int64_t j = 0; j < columns; ++j) v[j] = std::min(v[j], (row.cost[j] - row.offset) - row.u);
}

template <class T>
double relax_row(const ot::CostRow<T>& row, const double* v, double* distance, uint64_t* nearest,
                 int64_t columns) {
  double least = kInfinity;
  for (int64_t j = 0; j < columns; ++j) {
    distance[j] = std::min(distance[j], ((row.cost[j] - row.offset) - v[j]) - row.u);
    least = std::min(least, distance[j]);
  }
  std::fill_n(nearest, (columns + kChunk - 1) / kChunk, 0);
  for (int64_t j = 0; j < columns; ++j) {
    if (distance[j] == least) nearest[j / kChunk] |= uint64_t{1} << (j % kChunk);
  }
  return least;
}

template <class T>
void price_tile(const ot::PriceTile<T>& tile) {
  const int64_t chunks = (tile.columns + kChunk - 1) / kChunk;
  std::fill_n(tile.column_hits, chunks, 0);
  std::fill_n(tile.lowest_key, ot::kTileRows * chunks, kInfinity);
  for (int r = 0; r < ot::kTileRows; ++r) {
    tile.lowest_slack[r] = transform_row(tile.rows[r], tile.v, tile.columns);
    for (int64_t j = 0; j < tile.columns; ++j) {
      double& lowest_key = tile.lowest_key[(r * chunks) + (j / kChunk)];
      lowest_key = std::min(lowest_key, key(tile, r, j));
      if (key(tile, r, j) < tile.column_limit[j]) {
        tile.column_hits[j / kChunk] |= uint64_t{1} << (j % kChunk);
      }
    }
  }
}

template <class T>
uint64_t keys_below(const ot::PriceTile<T>& tile, int row, int64_t chunk, double limit) {
  uint64_t hits = 0;
  for (int64_t j = chunk * kChunk; j < std::min((chunk + 1) * kChunk, tile.columns); ++j) {
    if (key(tile, row, j) < limit) hits |= uint64_t{1} << (j % kChunk);
  }
  return hits;
}

template <class T>
std::int64_t list_below(const ot::CostRow<T>& row, const double* v, std::int64_t first,
                        std::int64_t last, std::int32_t* columns, double* costs) {
  std::int64_t count = 0;
  for (std::int64_t j = first; j < last; ++j) {
    if (!((row.cost[j] - row.offset) - v[j] < row.u)) continue;
    columns[count] = static_cast<std::int32_t>(j);
    costs[count++] = row.cost[j] - row.offset;
  }
  return count;
}

}  // namespace

template <class T>
void add_pricing(ot::Kernels<T>& kernels) {
  kernels.scan_row = scan_row<T>;
  kernels.transform_row = transform_row<T>;
  kernels.transform_columns = transform_columns<T>;
  kernels.relax_row = relax_row<T>;
  kernels.price_tile = price_tile<T>;
  kernels.keys_below = keys_below<T>;
  kernels.list_below = list_below<T>;
}

template void add_pricing(ot::Kernels<float>&);
template void add_pricing(ot::Kernels<double>&);

}  // namespace longgrain::reference
