#pragma once

#include "ot/cuda/kernels/distances.hpp"
#include "ot/cuda/kernels/points.cuh"

namespace longgrain::LONGGRAIN_TARGET {
namespace distances {

using ot::Norm;

constexpr int kTile = DistanceJob::kTile;
constexpr int kDepth = 16;  // The coordinates that are in shared memory at a time.

// The threads of a block form a rectangle, which is laid over the tile several times.
constexpr int kAcross = 16;
constexpr int kDown = FormDistances::kThreads / kAcross;
constexpr int kRowsEach = kTile / kDown;
constexpr int kColumnsEach = kTile / kAcross;

using Slab = double[kTile][kDepth + 1];  // Padded, so that neighbouring points fall in other banks.
using Totals = double[kRowsEach][kColumnsEach];

__device__ inline double with_step(Norm norm, double total, double step) {
  if (norm == Norm::kCityblock) return total + fabs(step);
  if (norm == Norm::kChebyshev) return greater(total, fabs(step));
  return total + (step * step);
}

__device__ inline double finished(Norm norm, double total) {
  return norm == Norm::kEuclidean ? sqrt(total) : total;
}

__device__ inline void load(Slab& slab, const Points& points, Index first, Index axis, int depth) {
  const int c = thread_in_block() % kDepth;
  if (c >= depth) return;
  for (int k = thread_in_block() / kDepth; k < kTile; k += FormDistances::kThreads / kDepth) {
    const Index point = lesser(first + k, points.size - 1);
    slab[k][c] = points.coordinates[(point * points.dimensions) + axis + c];
  }
}

template <Norm kNorm>
__device__ void add_steps(const Slab& x, const Slab& y, int depth, Totals& totals) {
  const int down = thread_in_block() / kAcross;
  const int across = thread_in_block() % kAcross;
  for (int c = 0; c < depth; ++c) {
    for (int i = 0; i < kRowsEach; ++i) {
      for (int j = 0; j < kColumnsEach; ++j) {
        const double step = y[across + (j * kAcross)][c] - x[down + (i * kDown)][c];
        totals[i][j] = with_step(kNorm, totals[i][j], step);
      }
    }
  }
}

__device__ inline void form_tile(const DistanceJob& job, Index tile) {
  __shared__ Slab x;
  __shared__ Slab y;
  const Index tiles_across = (job.y.size + kTile - 1) / kTile;
  const Index top = tile / tiles_across * kTile;
  const Index left = tile % tiles_across * kTile;
  if (top >= job.x.size) return;
  Totals totals = {};
  for (Index axis = 0; axis < job.x.dimensions; axis += kDepth) {
    const auto depth = static_cast<int>(lesser<Index>(kDepth, job.x.dimensions - axis));
    if (axis > 0) __syncthreads();
    load(x, job.x, top, axis, depth);
    load(y, job.y, left, axis, depth);
    __syncthreads();
    if (job.norm == Norm::kCityblock) {
      add_steps<Norm::kCityblock>(x, y, depth, totals);
    } else if (job.norm == Norm::kChebyshev) {
      add_steps<Norm::kChebyshev>(x, y, depth, totals);
    } else {
      add_steps<Norm::kSquared>(x, y, depth, totals);
    }
  }
  for (int i = 0; i < kRowsEach; ++i) {
    for (int j = 0; j < kColumnsEach; ++j) {
      const Index row = top + ((thread_in_block() / kAcross) + (i * kDown));
      const Index column = left + ((thread_in_block() % kAcross) + (j * kAcross));
      if (row >= job.x.size || column >= job.y.size) continue;
      job.distances[(row * job.y.size) + column] = finished(job.norm, totals[i][j]);
    }
  }
}

}  // namespace distances

__global__ void form_distances(FormDistances arguments) {
  distances::form_tile(arguments.job, block_in_grid());
}

__global__ void form_many_distances(FormManyDistances arguments) {
  distances::form_tile(own_job(arguments.jobs), block_in_job(arguments.jobs));
}

__global__ void gather_distances(GatherDistances arguments) {
  const Index at = thread_in_grid();
  if (at >= arguments.count) return;
  const Index dimensions = arguments.x.dimensions;
  const Pair pair = arguments.pairs[at];
  const Pointer<const double> from = arguments.x.coordinates + (pair.row * dimensions);
  const Pointer<const double> to = arguments.y.coordinates + (pair.column * dimensions);
  double total = 0;
  for (Index c = 0; c < dimensions; ++c) {
    total = distances::with_step(arguments.norm, total, to[c] - from[c]);
  }
  arguments.distances[at] = distances::finished(arguments.norm, total);
}

}  // namespace longgrain::LONGGRAIN_TARGET
