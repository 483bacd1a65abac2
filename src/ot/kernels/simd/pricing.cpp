// Passes that read C once, in float64 whatever its type. All are bound by that one read.
#include "base/vec.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using ot::kChunk;
using ot::kTileRows;
using std::int64_t;
using std::uint64_t;

constexpr int64_t kWidth = kLanes<double>;
constexpr int kChains = 4;  // Independent minima, to hide the latency of each.

template <class T>
ot::RowScan scan_row(const T* cost, int64_t columns) {
  constexpr int64_t kStep = kLanes<T>;
  const Vec<T> top = splat(static_cast<T>(kInfinity));
  Vec<T> lowest = top;
  Vec<T> least = top;
  auto ordered = Vec<T>{} <= top;
  int64_t j = 0;
  for (; j + (2 * kStep) <= columns; j += 2 * kStep) {
    const Vec<T> left = load(cost + j);
    const Vec<T> right = load(cost + j + kStep);
    lowest = min(lowest, min(left, right));
    least = min(least, min(max(left, -left), max(right, -right)));
    ordered &= (left <= top) & (right <= top);
  }
  ot::RowScan scan{min_of_lanes<T>(lowest), min_of_lanes<T>(least)};
  bool has_nan = false;
  for (int lane = 0; lane < kStep; ++lane) has_nan |= ordered[lane] == 0;
  for (; j < columns; ++j) {
    scan.lowest = min<double>(scan.lowest, cost[j]);
    scan.least_magnitude = min(scan.least_magnitude, __builtin_fabs(cost[j]));
    has_nan |= __builtin_isnan(cost[j]) != 0;
  }
  if (has_nan) scan.lowest = __builtin_nan("");
  return scan;
}

template <class T>
double transform_row(const ot::CostRow<T>& row, const double* v, int64_t columns) {
  const Vec<double> top = splat(kInfinity);
  Vec<double> lowest[kChains] = {top, top, top, top};
  int64_t j = 0;
  for (; j + (kChains * kWidth) <= columns; j += kChains * kWidth) {
    for (int chain = 0; chain < kChains; ++chain) {
      const int64_t at = j + (chain * kWidth);
      lowest[chain] =
          min(lowest[chain], (load_as_double(row.cost + at) - row.offset) - load(v + at));
    }
  }
  auto result = min_of_lanes<double>(min(min(lowest[0], lowest[1]), min(lowest[2], lowest[3])));
  for (; j < columns; ++j) result = min(result, (row.cost[j] - row.offset) - v[j]);
  return result;
}

template <class T>
void transform_columns(const ot::CostRow<T>& row, double* v, int64_t columns) {
  const auto [cost, offset, u] = row;
  int64_t j = 0;
  for (; j + kWidth <= columns; j += kWidth) {
    store(v + j, min(load(v + j), (load_as_double(cost + j) - offset) - u));
  }
  for (; j < columns; ++j) v[j] = min(v[j], (cost[j] - offset) - u);
}

// The columns of a chunk, which may be the short last one, whose distance is `least`.
inline uint64_t nearest_in_chunk(const double* distance, int64_t count, double least) {
  uint64_t farther = 0;
  if (count >= kChunk) {
#pragma GCC unroll 32
    for (int64_t j = 0; j < kChunk; j += kWidth)
      farther |= less_bits(splat(least), load(distance + j)) << j;
    return ~farther;
  }
  int64_t j = 0;
  for (; j + kWidth <= count; j += kWidth)
    farther |= less_bits(splat(least), load(distance + j)) << j;
  for (; j < count; ++j) farther |= uint64_t{least < distance[j]} << j;
  return ~farther & ((uint64_t{1} << count) - 1);
}

template <class T>
double relax_row(const ot::CostRow<T>& row, const double* v, double* distance, uint64_t* nearest,
                 int64_t columns) {
  const auto [cost, offset, u] = row;
  const Vec<double> top = splat(kInfinity);
  Vec<double> lowest[kChains] = {top, top, top, top};
  int64_t j = 0;
  for (; j + (kChains * kWidth) <= columns; j += kChains * kWidth) {
    for (int chain = 0; chain < kChains; ++chain) {
      const int64_t at = j + (chain * kWidth);
      const Vec<double> through = ((load_as_double(cost + at) - offset) - load(v + at)) - u;
      const Vec<double> shorter = min(load(distance + at), through);
      store(distance + at, shorter);
      lowest[chain] = min(lowest[chain], shorter);
    }
  }
  auto least = min_of_lanes<double>(min(min(lowest[0], lowest[1]), min(lowest[2], lowest[3])));
  for (; j < columns; ++j) {
    distance[j] = min(distance[j], ((cost[j] - offset) - v[j]) - u);
    least = min(least, distance[j]);
  }
  for (int64_t first = 0; first < columns; first += kChunk) {
    nearest[first / kChunk] = nearest_in_chunk(distance + first, columns - first, least);
  }
  return least;
}

// The columns from `first` on, which do not fill a vector, all in the last chunk.
template <class T>
void price_tail(const ot::PriceTile<T>& tile, int64_t first, int64_t chunks) {
  for (int64_t j = first; j < tile.columns; ++j) {
    for (int r = 0; r < kTileRows; ++r) {
      const double slack = (tile.rows[r].cost[j] - tile.rows[r].offset) - tile.v[j];
      const double key = (slack - tile.rows[r].u) - (tile.jitter * tile.noise[j]);
      double& lowest_key = tile.lowest_key[(r * chunks) + chunks - 1];
      lowest_key = min(lowest_key, key);
      tile.lowest_slack[r] = min(tile.lowest_slack[r], slack);
      tile.column_hits[chunks - 1] |= uint64_t{key < tile.column_limit[j]} << (j % kChunk);
    }
  }
}

// No branch depends on the data: the caller revisits the few chunks that matter, from cache.
template <class T>
void price_tile(const ot::PriceTile<T>& shared) {
  const ot::PriceTile<T> tile = shared;  // A copy, which the stores below cannot alias.
  const int64_t chunks = (tile.columns + kChunk - 1) / kChunk;
  const int64_t vector_end = tile.columns - (tile.columns % kWidth);
  const Vec<double> top = splat(kInfinity);
  Vec<double> lowest_slack[kTileRows] = {top, top, top, top};
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const int64_t first = chunk * kChunk;
    const int64_t last = min(first + kChunk, vector_end);
    Vec<double> lowest_key[kTileRows] = {top, top, top, top};
    uint64_t hits = 0;
    for (int64_t j = first; j < last; j += kWidth) {
      const Vec<double> v = load(tile.v + j);
      const Vec<double> noise = tile.jitter * load(tile.noise + j);
      Vec<double> column_key = top;
#pragma GCC unroll 4
      for (int r = 0; r < kTileRows; ++r) {
        const Vec<double> slack = (load_as_double(tile.rows[r].cost + j) - tile.rows[r].offset) - v;
        const Vec<double> key = (slack - tile.rows[r].u) - noise;
        lowest_slack[r] = min(lowest_slack[r], slack);
        lowest_key[r] = min(lowest_key[r], key);
        column_key = r == 0 ? key : min(column_key, key);
      }
      hits |= less_bits(column_key, load(tile.column_limit + j)) << (j - first);
    }
    tile.column_hits[chunk] = hits;
#pragma GCC unroll 4
    for (int r = 0; r < kTileRows; ++r) {
      tile.lowest_key[(r * chunks) + chunk] = min_of_lanes<double>(lowest_key[r]);
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < kTileRows; ++r) tile.lowest_slack[r] = min_of_lanes<double>(lowest_slack[r]);
  price_tail(shared, vector_end, chunks);
}

template <class T>
uint64_t keys_below(const ot::PriceTile<T>& tile, int row, int64_t chunk, double limit) {
  const auto [cost, offset, u] = tile.rows[row];
  const int64_t first = chunk * kChunk;
  const int64_t last = min(first + kChunk, tile.columns);
  uint64_t hits = 0;
  int64_t j = first;
  for (; j + kWidth <= last; j += kWidth) {
    const Vec<double> slack = (load_as_double(cost + j) - offset) - load(tile.v + j);
    const Vec<double> key = (slack - u) - (tile.jitter * load(tile.noise + j));
    hits |= less_bits(key, splat(limit)) << (j - first);
  }
  for (; j < last; ++j) {
    const double key = (((cost[j] - offset) - tile.v[j]) - u) - (tile.jitter * tile.noise[j]);
    hits |= uint64_t{key < limit} << (j - first);
  }
  return hits;
}

template <class T>
int64_t list_below(const ot::CostRow<T>& row, const double* v, int64_t first, int64_t last,
                   std::int32_t* columns, double* costs) {
  const auto [cost, offset, u] = row;
  int64_t count = 0;
  int64_t j = first;
  for (; j + kChunk <= last; j += kChunk) {
    uint64_t hits = 0;
#pragma GCC unroll 32
    for (int64_t k = 0; k < kChunk; k += kWidth) {
      hits |= less_bits((load_as_double(cost + j + k) - offset) - load(v + j + k), splat(u)) << k;
    }
    for (; hits != 0; hits &= hits - 1, ++count) {
      columns[count] = static_cast<std::int32_t>(j + __builtin_ctzll(hits));
      costs[count] = cost[columns[count]] - offset;
    }
  }
  for (; j < last; ++j) {
    columns[count] = static_cast<std::int32_t>(j);
    costs[count] = cost[j] - offset;
    count += static_cast<int64_t>(costs[count] - v[j] < u);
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

}  // namespace longgrain::LONGGRAIN_ISA
