#pragma once

#include "ot/cuda/kernels/entries.cuh"
#include "ot/cuda/kernels/pricing.hpp"

namespace longgrain::LONGGRAIN_TARGET {

// Which node a thread works for, and as which hand. Neighbouring threads get neighbouring entries,
// whichever way the panel lies.
struct Seat {
  int slot;  // The node's, within the block.
  int hand;
  Index node;
};

template <class T>
__device__ Seat seat_for(const Entries<T>& entries) {
  const bool along_rows = entries.column_stride == 1;
  const int slot = along_rows ? thread_in_block() / kHands : thread_in_block() % kNodesInBlock;
  const int hand = along_rows ? thread_in_block() % kHands : thread_in_block() / kNodesInBlock;
  return {slot, hand, (block_in_grid() * kNodesInBlock) + slot};
}

// Each round of the deal starts at another hand. On an image whose width is a multiple of kHands,
// one hand would otherwise hold a whole column of neighbours and put up only one of them.
__device__ inline Index dealt(Index round, int hand) {
  const unsigned start = (static_cast<unsigned>(round) * 0x9e3779b1U) >> 27U;
  return (round * kHands) + ((start + hand) % kHands);
}

__device__ inline double or_zero(Pointer<const double> values, Index at) {
  return values ? values[at] : 0;
}

template <class T>
__global__ void __launch_bounds__(ScanRows<T>::kThreads) scan_rows(ScanRows<T> job) {
  __shared__ ot::RowScan scans[kNodesInBlock][kHands + 1];
  const auto take = [](ot::RowScan& scan, double lowest, double magnitude) {
    if (lowest != lowest || lowest < scan.lowest) scan.lowest = lowest;  // NaN sticks.
    scan.least_magnitude = lesser(scan.least_magnitude, magnitude);
  };
  const auto [slot, hand, node] = seat_for(job.entries);
  const Index partners = node < job.entries.rows ? job.entries.columns : 0;
  ot::RowScan scan{kInfinity, kInfinity};
#pragma unroll 4
  for (Index partner = hand; partner < partners; partner += kHands) {
    const double cost = entry(job.entries, node, partner);
    take(scan, cost, fabs(cost));
  }
  scans[slot][hand] = scan;
  __syncthreads();
  if (hand > 0 || partners == 0) return;
  for (int other = 1; other < kHands; ++other) {
    take(scan, scans[slot][other].lowest, scans[slot][other].least_magnitude);
  }
  job.scans[node] = scan;
}

struct Hand {
  double least_slack;
  Candidate best;
};

template <class T>
__device__ Hand play_hand(const BestPartners<T>& job, Index node, int hand) {
  const Slacks<T>& slacks = job.slacks;
  Hand held{kInfinity, {kInfinity, 0}};
  if (node >= slacks.entries.rows) return held;
  const double potential = or_zero(job.node_potentials, node);
  if (potential == kAbsent) return held;
  const double node_offset = or_zero(slacks.node_offsets, node);
  const auto salt = static_cast<unsigned>(((job.seed + node) * 0x9e3779b97f4a7c15U) >> 32U);
  const double jitter = job.jitter * 0x1p-32;
  const auto play = [&](Index partner) {
    const double offset = slacks.partner_offsets ? slacks.partner_offsets[partner] : node_offset;
    const double slack =
        (entry(slacks.entries, node, partner) - offset) - slacks.partner_potentials[partner];
    const double key = (slack - potential) - (jitter * mix_bits(salt + partner));
    held.least_slack = lesser(held.least_slack, slack);
    if (key < held.best.key) held.best = {key, partner};
  };
  const Index whole_rounds = slacks.entries.columns / kHands;
#pragma unroll 4
  for (Index round = 0; round < whole_rounds; ++round) play(dealt(round, hand));
  const Index last = (whole_rounds * kHands) + hand;
  if (last < slacks.entries.columns) play(last);
  return held;
}

template <class T>
__global__ void __launch_bounds__(BestPartners<T>::kThreads) best_partners(BestPartners<T> job) {
  __shared__ double keys[kNodesInBlock][kHands + 1];
  __shared__ double least_slacks[kNodesInBlock][kHands + 1];
  const auto [slot, hand, node] = seat_for(job.slacks.entries);
  Hand held = play_hand(job, node, hand);
  keys[slot][hand] = held.best.key;
  least_slacks[slot][hand] = held.least_slack;
  __syncthreads();
  if (node >= job.slacks.entries.rows) return;
  if (hand == 0) {
    for (int other = 1; other < kHands; ++other) {
      held.least_slack = lesser(held.least_slack, least_slacks[slot][other]);
    }
    job.least_slacks[node] = held.least_slack;
  }
  int rank = 0;
  for (int other = 0; other < kHands && rank < job.wanted; ++other) {
    const double key = keys[slot][other];
    if (key < held.best.key || (key == held.best.key && other < hand)) ++rank;
  }
  if (rank < job.wanted) job.candidates[(node * job.wanted) + rank] = held.best;
}

template <class T>
__global__ void __launch_bounds__(ListPairs<T>::kThreads) list_pairs(ListPairs<T> job) {
  constexpr int kInFlight = 4;
  const Slacks<T>& slacks = job.slacks;
  const Index node = thread_in_grid() / kWarp;
  if (node >= slacks.entries.rows) return;
  const double threshold = job.thresholds[node];
  const double offset = or_zero(slacks.node_offsets, node);
  const Index partners = threshold == kAbsent ? 0 : slacks.entries.columns;
  Index next = job.starts ? job.starts[node] : 0;
  for (Index first = 0; first < partners; first += Index{kInFlight} * kWarp) {
    double costs[kInFlight];
    unsigned hits = 0;
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const Index partner = first + (Index{k} * kWarp) + lane();
      const Index read = lesser(partner, partners - 1);
      costs[k] = entry(slacks.entries, node, read) - offset;
      const double slack = costs[k] - or_zero(slacks.partner_potentials, read);
      if (partner < partners && job.sign * slack < threshold) hits |= 1U << k;
    }
    if (__ballot_sync(kAllLanes, hits != 0) == 0) continue;
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const bool hit = ((hits >> k) & 1U) != 0;
      const unsigned lanes = __ballot_sync(kAllLanes, hit);
      if (hit && job.starts) {
        const Index at = next + __popc(lanes & ((1U << lane()) - 1));
        job.partners[at] = static_cast<Node>(first + (Index{k} * kWarp) + lane());
        job.costs[at] = costs[k];
      }
      next += __popc(lanes);
    }
  }
  if (!job.starts && lane() == 0) job.counts[node] = next;
}

template <class T>
void add_pricing_kernels(device::KernelTable& table) {
  add_kernel(table, scan_rows<T>);
  add_kernel(table, best_partners<T>);
  add_kernel(table, list_pairs<T>);
}

}  // namespace longgrain::LONGGRAIN_TARGET
