// Bertsekas's auction, in which all the free rows bid at once. Each function begins and ends with
// the block at a barrier.
#pragma once

#include "ot/cuda/kernels/matching_board.cuh"

namespace longgrain::LONGGRAIN_TARGET::matching {

// A row lowers v at its best column until that is `eps` worse than its second best, but by no more
// than `cap`. With no eps, a matched row therefore always has one of its best columns.
struct BiddingRules {
  double eps;
  double cap;
  int most_rounds;
  int few_enough;  // So many rows may stay free.
};

// A bid is the fall in v, with its last bits given up to name the row. The highest is then the same
// in whatever order they come.
constexpr Bid kBidderBits = (2 * kLargestMatching) - 1;

// The two least slacks of a row.
struct Choice {
  double best = kInfinity;
  double second = kInfinity;
  int rank = 0;  // Of the best column. The lower wins a tie.

  __device__ void offer(double slack, int its_rank) {
    const bool wins = slack < best || (slack == best && its_rank < rank);
    second = lesser(second, wins ? best : slack);
    best = wins ? slack : best;
    rank = wins ? its_rank : rank;
  }
};

// Of tied columns a row takes a free one, and the next after its own number, so that rows with the
// same costs do not all bid for the same column.
template <class T>
__device__ void place_bid(const Square<T>& square, int row, Share share, BiddingRules rules) {
  constexpr int kWrap = kLargestMatching - 1;
  Board& board = *square.board;
  const double offset = board.offsets[row];
  Choice choice;
  square.read_row(row, share, [&](int column, double cost) {
    const int taken = board.row_of[column] == kUnmatched ? 0 : kLargestMatching;
    choice.offer((cost - offset) - board.v[column], taken + ((column - row) & kWrap));
  });
  for (int distance = share.step / 2; distance > 0; distance /= 2) {
    const double best = __shfl_xor_sync(kAllLanes, choice.best, distance);
    const int rank = __shfl_xor_sync(kAllLanes, choice.rank, distance);
    choice.second = lesser(choice.second, __shfl_xor_sync(kAllLanes, choice.second, distance));
    choice.offer(best, rank);
  }
  if (!share.leads) return;
  const double fall = lesser((choice.second - choice.best) + rules.eps, rules.cap);
  atomicMax(&board.bids[(choice.rank + row) & kWrap],
            (static_cast<Bid>(__double_as_longlong(fall)) & ~kBidderBits) | (row + 1));
}

__device__ inline void award(Board& board, int column) {
  const Bid bid = board.bids[column];
  if (bid == 0) return;
  const int winner = static_cast<int>(bid & kBidderBits) - 1;
  if (board.row_of[column] != kUnmatched) board.column_of[board.row_of[column]] = kUnmatched;
  board.row_of[column] = static_cast<Place>(winner);
  board.column_of[winner] = static_cast<Place>(column);
  board.v[column] -= __longlong_as_double(static_cast<std::int64_t>(bid & ~kBidderBits));
  board.bids[column] = 0;
}

// Matches rows anew, from the present v. Returns how many are left free.
template <class T>
__device__ int hold_auction(const Square<T>& square, BiddingRules rules) {
  Board& board = *square.board;
  square.for_each_place([&](int place) {
    board.row_of[place] = board.column_of[place] = kUnmatched;
    board.bidders[place] = static_cast<Place>(place);
    board.bids[place] = 0;
  });
  __syncthreads();
  int count = square.size;
  for (int round = 0; round < rules.most_rounds && count > rules.few_enough; ++round) {
    square.share_out_rows(
        count, [&](int k, Share share) { place_bid(square, board.bidders[k], share, rules); });
    __syncthreads();
    square.for_each_place([&](int column) { award(board, column); });
    if (thread_in_block() == 0) board.bidder_count = 0;
    __syncthreads();
    square.for_each_place([&](int row) {
      if (board.column_of[row] != kUnmatched) return;
      board.bidders[atomicAdd(&board.bidder_count, 1)] = static_cast<Place>(row);
    });
    __syncthreads();
    count = board.bidder_count;
  }
  return count;
}

// Potentials all fall in an auction, and the smaller they are, the more digits the proof has.
template <class T>
__device__ void centre_potentials(const Square<T>& square) {
  double sum = 0;
  for (int column = lane(); column < square.size; column += kWarp) sum += square.board->v[column];
  const double mean = lane_sum(sum) / square.size;
  __syncthreads();
  square.for_each_place([&](int column) { square.board->v[column] -= mean; });
  __syncthreads();
}

// Leaves most rows matched, each to one of its best columns. `scale` is a typical reduced cost, or
// 0 to let rows do no more than claim their minima.
//
// The last few rows of an auction would take most of its rounds, with the block nearly idle, and
// say little about the potentials. So each one stops short of them.
template <class T>
__device__ void match_most_rows(const Square<T>& square, double scale) {
  constexpr int kRowsPerStraggler = 96;
  constexpr int kMostRounds = 256;
  constexpr int kExactRounds = 16;
  constexpr int kFinestPerRow = 128;
  const int stragglers = greater(2, square.size / kRowsPerStraggler);
  const int finest = kFinestPerRow * square.size;

  // One loop, so that the compiler inlines one auction: claims, then ever smaller eps, then none.
  BiddingRules rules{0, 0, 1, 0};
  for (int fineness = 2;; fineness *= 4) {
    const int left = hold_auction(square, rules);
    const bool is_claim = rules.cap == 0;
    if (is_claim ? left <= stragglers || scale == 0 : rules.eps == 0) return;
    if (!is_claim) centre_potentials(square);
    rules = fineness < finest ? BiddingRules{scale / fineness, scale, kMostRounds, stragglers}
                              : BiddingRules{0, scale, kExactRounds, 1};
  }
}

}  // namespace longgrain::LONGGRAIN_TARGET::matching
