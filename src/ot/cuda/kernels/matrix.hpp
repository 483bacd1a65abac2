// Moving entries about.
#pragma once

#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::ot::cuda {

// to(i, j) = from(rows[i], columns[j]) + addend(i, j), in row-major order. A thread for each entry.
template <class From, class To>
struct CopyEntries {
  static constexpr int kThreads = 256;
  Entries<From> from;
  Pointer<const Node> rows;  // Both null for all of them.
  Pointer<const Node> columns;
  Entries<double> addend;  // Its data is null for none.
  Index height;
  Index width;
  Pointer<To> to;
};

// values[k] = from(pairs[k]). A thread for each pair.
template <class T>
struct GatherEntries {
  static constexpr int kThreads = 256;
  Entries<T> from;
  Pointer<const Pair> pairs;
  Index count;
  Pointer<double> values;
};

// to[places[k]] = values[k], for distinct places. A thread for each.
template <class T>
struct ScatterEntries {
  static constexpr int kThreads = 256;
  Pointer<const Index> places;
  Pointer<const T> values;
  Index count;
  Pointer<T> to;
};

// Sets a block of the costs that dense DROT steps on. A thread for each entry (i, j) of `from`:
//
//   to[row_starts[i] + j] = ((from(i, j) - offsets[i]) - v[j]) - u[i]
//
// The result is +infinity for a forbidden pair, and for one beyond the range of T.
template <class T>
struct ReduceCosts {
  static constexpr int kThreads = 256;
  Entries<T> from;
  Pointer<const double> offsets;  // Null for none.
  Pointer<const double> u;
  Pointer<const double> v;
  Pointer<const Index> row_starts;
  double largest;  // Of T.
  Pointer<T> to;
};

}  // namespace longgrain::ot::cuda
