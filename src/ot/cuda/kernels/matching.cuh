// One block matches one problem, in float64: row and column minima, then auctions, which keep all
// its warps busy and leave nearly optimal potentials, then shortest paths for the last few rows.
#pragma once

#include "ot/cuda/kernels/matching_auction.cuh"
#include "ot/cuda/kernels/matching_paths.cuh"

namespace longgrain::LONGGRAIN_TARGET {
namespace matching {

// Leaves each row's offset, as `offsets_for` chooses it, in its match. Its minimum goes in u, and
// for now in the board's offsets. False if an entry is invalid, or a row has no allowed pair.
template <class T>
__device__ bool scan_rows(const Square<T>& square, Pointer<Match> matches) {
  bool is_bad = false;
  square.share_out_rows(square.size, [&](int row, Share share) {
    double lowest = kInfinity;
    double least_size = kInfinity;
    square.read_row(row, share, [&](int, double cost) {
      is_bad = is_bad || !(cost > -kLargestCost);
      lowest = lesser(lowest, cost);
      least_size = lesser(least_size, fabs(cost));
    });
    lowest = least_of_lanes(lowest, share.step);
    least_size = least_of_lanes(least_size, share.step);
    is_bad = is_bad || lowest >= kLargestCost;
    if (!share.leads) return;
    matches[row].offset = lowest < 0 ? -least_size : least_size;
    matches[row].u = square.board->offsets[row] = lowest;
  });
  return __syncthreads_or(is_bad) == 0;
}

// Sets v to the columns' minima, once the rows' are taken out. False if one has no allowed pair.
template <class T>
__device__ bool scan_columns(const Square<T>& square) {
  bool is_bad = false;
  square.for_each_place([&](int column) {
    double lowest = kInfinity;
    square.read_column(column, [&](int row, double cost) {
      lowest = lesser(lowest, cost - square.board->offsets[row]);
    });
    square.board->v[column] = lowest;
    is_bad = is_bad || lowest >= kLargestCost;
  });
  return __syncthreads_or(is_bad) == 0;
}

// The median of a sample of the positive reduced costs, down to a power of two, or 0 with none.
// A median, since a huge cost often stands for a forbidden pair.
template <class T>
__device__ double typical_reduced_cost(const Square<T>& square) {
  constexpr int kScatter = 389;
  constexpr int kMantissaBits = 52;
  constexpr int kExponentBits = 11;
  const int row = thread_in_block();
  const int column = ((row * kScatter) + (square.size / 2)) % square.size;
  const double sample = row < square.size ? square.slack(row, column) : 0;
  const bool counts = sample > 0 && sample < kLargestCost;
  const int count = __syncthreads_count(counts);
  std::int64_t bits = 0;
  for (int bit = kExponentBits - 1; bit >= 0; --bit) {
    const std::int64_t raised = bits | (std::int64_t{1} << (kMantissaBits + bit));
    const int above = __syncthreads_count(counts && __double_as_longlong(sample) >= raised);
    if (2 * above > count) bits = raised;
  }
  return __longlong_as_double(bits);
}

template <class T>
__device__ void report(const Square<T>& square, Pointer<Match> matches) {
  Board& board = *square.board;
  bool pays_extra = false;
  square.for_each_place([&](int row) {
    const double cost = entry(square.cost, row, board.column_of[row]);
    pays_extra = pays_extra || cost != matches[row].u;
    matches[row].cost = cost - board.offsets[row];
    matches[row].column = board.column_of[row];
  });
  // If every row has its minimum, the cost may be 0, and then only v = 0 proves it to every digit.
  const bool needs_v = __syncthreads_or(pays_extra) != 0;
  square.for_each_place(
      [&](int column) { matches[column].v = board.v[column] = needs_v ? board.v[column] : 0; });
  __syncthreads();
  square.share_out_rows(square.size, [&](int row, Share share) {
    double u = kInfinity;
    square.read_row(row, share, [&](int column, double cost) {
      u = lesser(u, (cost - board.offsets[row]) - board.v[column]);
    });
    u = least_of_lanes(u, share.step);
    if (share.leads) matches[row].u = u;
  });
}

template <class T>
__device__ bool match(const Square<T>& square, Pointer<Match> matches, bool with_auction) {
  if (!scan_rows(square, matches) || !scan_columns(square)) return false;
  const double scale = typical_reduced_cost(square);
  square.for_each_place([&](int row) { square.board->offsets[row] = matches[row].offset; });
  __syncthreads();
  match_most_rows(square, with_auction ? scale : 0);
  for (int row = 0; row < square.size; ++row) {
    if (square.board->column_of[row] == kUnmatched && !augment(square, row)) return false;
  }
  report(square, matches);
  return true;
}

}  // namespace matching

template <class T>
__global__ void __launch_bounds__(FindMatchings<T>::kThreads, 1)
    find_matchings(FindMatchings<T> arguments) {
  __shared__ matching::Board board;
  const MatchingJob<T> job = arguments.jobs[block_in_grid()];
  const matching::Square<T> square{job.cost, static_cast<int>(job.cost.rows), &board};
  const bool matched = matching::match(square, job.matches, arguments.with_auction);
  if (!matched && thread_in_block() == 0) job.matches[0].column = kUnmatched;
}

}  // namespace longgrain::LONGGRAIN_TARGET
