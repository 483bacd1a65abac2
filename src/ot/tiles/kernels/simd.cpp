#include "base/vec.hpp"
#include "ot/tiles/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using ot::Norm;
using ot::tiles::DirectTile;
using ot::tiles::kPanel;
using std::int64_t;
using std::uint64_t;

constexpr int64_t kWidth = kLanes<double>;
constexpr int kPerPanel = kPanel / kWidth;
constexpr int kTotals = 8;  // Vectors that are summed side by side, to hide the latency of each.

template <Norm kNorm>
inline Vec<double> add_step(Vec<double> total, Vec<double> step) {
  if constexpr (kNorm == Norm::kSquared || kNorm == Norm::kEuclidean) {
    return total + (step * step);
  } else {
    const auto size = __builtin_bit_cast(
        Vec<double>, __builtin_bit_cast(Vec<int64_t>, step) & splat<int64_t>(INT64_MAX));
    return kNorm == Norm::kCityblock ? total + size : max(total, size);
  }
}

// Stores those lanes of the vector for columns j and up that lie in the tile.
[[gnu::noinline]] void store_edge(const DirectTile& job, double* row, int64_t j,
                                  Vec<double> vector) {
  for (int64_t at = max(j, job.first); at < min(j + kWidth, job.last); ++at) {
    row[at - job.first] = vector[at - j];
  }
}

// kRows points against kPanels panels, in registers.
template <Norm kNorm, int kRows, int kPanels>
[[gnu::always_inline]] inline void direct_block(const DirectTile& job, int64_t first_row,
                                                int64_t column) {
  constexpr int kVectors = kPanels * kPerPanel;
  const int64_t dimensions = job.dimensions;
  const double* panels = job.panels + (column * dimensions);
  Vec<double> totals[kRows * kVectors];
#pragma GCC unroll 8
  for (int at = 0; at < kRows * kVectors; ++at) totals[at] = Vec<double>{};
  for (int64_t c = 0; c < dimensions; ++c) {
#pragma GCC unroll 8
    for (int at = 0; at < kRows * kVectors; ++at) {
      const int k = at % kVectors;
      const Vec<double> members =
          load(panels + (((k / kPerPanel * dimensions) + c) * kPanel) + (k % kPerPanel * kWidth));
      totals[at] =
          add_step<kNorm>(totals[at], members - job.points[first_row + (at / kVectors)][c]);
    }
  }
  const bool inside = column >= job.first && column + (kVectors * kWidth) <= job.last;
  double* rows = job.tile + (first_row * job.stride);
  const int64_t stride = job.stride;
  const int64_t first = job.first;
#pragma GCC unroll 8
  for (int at = 0; at < kRows * kVectors; ++at) {
    const Vec<double> found =
        kNorm == Norm::kEuclidean ? square_root<double>(totals[at]) : totals[at];
    double* row = rows + (at / kVectors * stride);
    const int64_t j = column + (at % kVectors * kWidth);
    if (inside) {
      store(row + (j - first), found);
    } else {
      store_edge(job, row, j, found);
    }
  }
}

template <Norm kNorm, int kRows>
void direct_rows(const DirectTile& job, int64_t row, int64_t first, int64_t last) {
  constexpr int kPanels = kTotals / kPerPanel / kRows;
  constexpr int64_t kStep = int64_t{kPanels} * kPanel;
  int64_t j = first;
  for (; j + kStep - kPanel < last; j += kStep) direct_block<kNorm, kRows, kPanels>(job, row, j);
  if constexpr (kPanels > 1) {
    for (; j < last; j += kPanel) direct_block<kNorm, kRows, 1>(job, row, j);
  }
}

// A stretch of panels stays in cache while all the points pass over it.
template <Norm kNorm>
void direct_in(const DirectTile& job) {
  constexpr int kRows = kPerPanel > 2 ? 2 : 4;
  constexpr int64_t kShortest = int64_t{kTotals} * kPanel;
  const int64_t stretch = kShortest * max<int64_t>(1, 32 / job.dimensions);
  for (int64_t first = job.first - (job.first % kPanel); first < job.last; first += stretch) {
    const int64_t last = min(first + stretch, job.last);
    int64_t row = 0;
    for (; row + kRows <= job.rows; row += kRows) direct_rows<kNorm, kRows>(job, row, first, last);
    for (; row < job.rows; ++row) direct_rows<kNorm, 1>(job, row, first, last);
  }
}

void direct(const DirectTile& job) {
  if (job.norm == Norm::kSquared) direct_in<Norm::kSquared>(job);
  if (job.norm == Norm::kEuclidean) direct_in<Norm::kEuclidean>(job);
  if (job.norm == Norm::kCityblock) direct_in<Norm::kCityblock>(job);
  if (job.norm == Norm::kChebyshev) direct_in<Norm::kChebyshev>(job);
}

bool expand(const ot::tiles::Expansion& job) {
  const auto [row, count, square, squares, root] = job;
  uint64_t cancelled = 0;
  int64_t j = 0;
  for (; j + kWidth <= count; j += kWidth) {
    const Vec<double> terms = square + load(squares + j);
    const Vec<double> found = terms - (2 * load(row + j));
    cancelled |= less_bits(found, ot::tiles::kCancellation * terms);
    store(row + j, root ? square_root<double>(found) : found);
  }
  for (; j < count; ++j) {
    const double terms = square + squares[j];
    const double found = terms - (2 * row[j]);
    cancelled |= uint64_t{found < ot::tiles::kCancellation * terms};
    row[j] = root ? __builtin_sqrt(found) : found;
  }
  return cancelled == 0;
}

void screen(const ot::tiles::Screening& job) {
  const auto [products, count, scale, term, terms, radius, radii, root, lower] = job;
  int64_t j = 0;
  for (; j + kWidth <= count; j += kWidth) {
    const Vec<double> square = ((term + load(terms + j)) - (radius * load(radii + j))) -
                               (scale * load_as_double(products + j));
    store(lower + j, root ? square_root<double>(max(Vec<double>{}, square)) : square);
  }
  for (; j < count; ++j) {
    const double square = ((term + terms[j]) - (radius * radii[j])) - (scale * products[j]);
    lower[j] = root ? __builtin_sqrt(max(0.0, square)) : square;
  }
}

inline double least_slack(const double* costs, const double* potentials, int64_t count) {
  Vec<double> even = splat(kInfinity);
  Vec<double> odd = even;
  int64_t j = 0;
  for (; j + (2 * kWidth) <= count; j += 2 * kWidth) {
    even = min(even, load(costs + j) - load(potentials + j));
    odd = min(odd, load(costs + j + kWidth) - load(potentials + j + kWidth));
  }
  auto least = min_of_lanes<double>(min(even, odd));
  for (; j < count; ++j) least = min(least, costs[j] - potentials[j]);
  return least;
}

ot::tiles::Sifted sift(const double* costs, const double* potentials, int64_t count, double bar,
                       std::int32_t* places) {
  if (const double least = least_slack(costs, potentials, count); least >= bar) return {0, least};
  const Vec<double> top = splat(kInfinity);
  Vec<double> rest = top;
  int64_t found = 0;
  int64_t j = 0;
  while (j + kWidth <= count) {
    const int64_t first = j;
    uint64_t hits = 0;
    for (; j + kWidth <= min(count, first + 64); j += kWidth) {
      const Vec<double> slack = load(costs + j) - load(potentials + j);
      hits |= less_bits(slack, splat(bar)) << (j - first);
      rest = min(rest, slack < bar ? top : slack);
    }
    for (; hits != 0; hits &= hits - 1) {
      places[found++] = static_cast<std::int32_t>(first + __builtin_ctzll(hits));
    }
  }
  auto least = min_of_lanes<double>(rest);
  for (; j < count; ++j) {
    const double slack = costs[j] - potentials[j];
    if (slack < bar) {
      places[found++] = static_cast<std::int32_t>(j);
    } else {
      least = min(least, slack);
    }
  }
  return {found, least};
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
ot::tiles::Kernels tile_kernels() { return {direct, expand, screen, sift}; }

}  // namespace longgrain::LONGGRAIN_ISA
