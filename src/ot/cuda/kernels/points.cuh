#pragma once

#include "ot/cuda/kernels/entries.cuh"
#include "ot/cuda/kernels/points.hpp"

namespace longgrain::LONGGRAIN_TARGET {

template <class Job>
__device__ Job own_job(const Jobs<Job>& jobs) {
  return jobs.list[block_in_grid() / jobs.blocks_each];
}

template <class Job>
__device__ Index block_in_job(const Jobs<Job>& jobs) {
  return block_in_grid() % jobs.blocks_each;
}

template <class Job>
__device__ Index thread_in_job(const Jobs<Job>& jobs) {
  return (block_in_job(jobs) * blockDim.x) + thread_in_block();
}

template <class T>
__global__ void widen_points(WidenPoints<T> arguments) {
  const ReadingJob<T> job = own_job(arguments.jobs);
  const Index at = thread_in_job(arguments.jobs);
  const Index point = at / job.given.columns;
  if (point >= job.given.rows) return;
  const double coordinate = entry(job.given, point, at % job.given.columns);
  job.coordinates[at] = coordinate;
  if (!(fabs(coordinate) < arguments.limit)) atomicMin(&job.first_bad[0], static_cast<Node>(point));
}

template <class T>
__global__ void scale_points(ScalePoints<T> arguments) {
  const ReadingJob<T> job = own_job(arguments.jobs);
  const Index point = thread_in_job(arguments.jobs);
  if (point >= job.given.rows) return;
  const Index dimensions = job.given.columns;
  const Pointer<double> coordinates = job.coordinates + (point * dimensions);
  double largest = 0;
  for (Index c = 0; c < dimensions; ++c) {
    if (!(fabs(coordinates[c]) < kInfinity)) return;
    largest = greater(largest, fabs(coordinates[c]));
  }
  if (largest == 0) {
    atomicMin(&job.first_bad[0], static_cast<Node>(point));
    return;
  }
  double squares = 0;
  for (Index c = 0; c < dimensions; ++c) {
    const double scaled = coordinates[c] / largest;
    squares += scaled * scaled;
  }
  const double length = sqrt(2 * squares);
  for (Index c = 0; c < dimensions; ++c) coordinates[c] = coordinates[c] / largest / length;
}

__global__ void choose_points(ChoosePoints arguments) {
  const Index dimensions = arguments.from.dimensions;
  const Index at = thread_in_grid();
  if (at >= arguments.count * dimensions) return;
  const Index point = arguments.points[at / dimensions];
  arguments.chosen[at] = arguments.from.coordinates[(point * dimensions) + (at % dimensions)];
}

}  // namespace longgrain::LONGGRAIN_TARGET
