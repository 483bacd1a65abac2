// Passes over a panel of C or of its transpose. Its rows are called nodes and its columns partners.
// Each reads an entry once, and computes in float64 with the CPU's order of rounding.
#pragma once

#include "device/runtime.hpp"
#include "ot/cuda/kernels/entries.hpp"
#include "ot/kernels/kernels.hpp"

namespace longgrain::ot::cuda {

// A node's partners are dealt out to this many threads, and a block has this many nodes.
constexpr int kHands = device::kWarp;
constexpr int kNodesInBlock = 16;

// As Kernels::scan_row, for each node.
template <class T>
struct ScanRows {
  static constexpr int kThreads = kHands * kNodesInBlock;
  Entries<T> entries;
  Pointer<RowScan> scans;
};

// slack = (entry - node offset - partner offset) - partner potential. Null stands for zeros.
template <class T>
struct Slacks {
  Entries<T> entries;
  Pointer<const double> node_offsets;
  Pointer<const double> partner_offsets;
  Pointer<const double> partner_potentials;
};

struct Candidate {
  double key;  // +infinity if there is none.
  Index partner;
};

// Each node's least slack and, if `wanted` is not 0, that many partners with low keys, best first:
//
//   key = (slack - node potential) - jitter * noise, with noise in [0, 1)
//
// Each hand puts up its best, so the first is the best of all, and the rest are nearly the next
// best. Keeping true lists would take as many registers for each thread as it now takes for a node.
template <class T>
struct BestPartners {
  static constexpr int kThreads = kHands * kNodesInBlock;
  Slacks<T> slacks;
  int wanted;                             // At most kHands.
  Pointer<const double> node_potentials;  // An absent node is passed over.
  double jitter;
  std::uint64_t seed;

  Pointer<double> least_slacks;
  Pointer<Candidate> candidates;  // [node * wanted + rank]
};

// The pairs with sign * slack < the node's threshold, by rising partner. A warp for each node. With
// no `starts` it only counts them.
template <class T>
struct ListPairs {
  static constexpr int kThreads = 256;
  Slacks<T> slacks;
  double sign;
  Pointer<const double> thresholds;
  Pointer<const Index> starts;

  Pointer<Index> counts;
  Pointer<Node> partners;
  Pointer<double> costs;  // entry - offset
};

}  // namespace longgrain::ot::cuda
