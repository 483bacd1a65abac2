#pragma once

#include "ot/cuda/kernels/entries.hpp"
#include "ot/kernels/tree_search.hpp"

namespace longgrain::ot::cuda {

// A Cloud in a device's memory.
struct Points {
  Pointer<const double> coordinates;
  Index size = 0;
  Index dimensions = 0;
};

// Kernels that serve many sets in one launch give the same number of blocks to each.
template <class Job>
struct Jobs {
  Pointer<const Job> list;
  Index blocks_each = 0;
};

template <class T>
struct ReadingJob {
  Entries<T> given;  // A point in each row.
  Pointer<double> coordinates;
  Pointer<Node> first_bad;  // Lowered to each point that `check_point` would reject.
};

// A thread for each coordinate copies it. One whose size is not under `limit` is bad.
template <class T>
struct WidenPoints {
  static constexpr int kThreads = 256;

  Jobs<ReadingJob<T>> jobs;
  double limit;
};

// Then a thread for each point scales it as the CPU does for the cosine. It leaves a bad one alone.
template <class T>
struct ScalePoints {
  static constexpr int kThreads = 64;

  Jobs<ReadingJob<T>> jobs;
};

// A thread for each coordinate of `chosen` copies it from its point.
struct ChoosePoints {
  static constexpr int kThreads = 256;

  Points from;
  Pointer<const Node> points;
  Index count;
  Pointer<double> chosen;
};

}  // namespace longgrain::ot::cuda
