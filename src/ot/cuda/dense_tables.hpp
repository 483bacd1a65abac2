#pragma once

#include <vector>

#include "ot/cuda/device_cost.hpp"
#include "ot/cuda/kernels/dense.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot::cuda {

// The matrices of dense DROT on a device: X, the costs reduced against the start, and any
// capacities. Rows come in the penalty's order, and are padded so that every pack is aligned.
//
// A copy of C costs memory, and buys one kernel for any strides, for points and for a border. It
// also keeps float32 from spending its digits on what the potentials would cancel.
template <class T>
class DenseTables {
 public:
  // The problem's costs are `cost`, or `cost` with a border.
  DenseTables(const DeviceCost<T>& cost, const Problem& problem, const Penalty& penalty,
              Context& context);

  // Of the state, leaves out the potentials and rho.
  [[nodiscard]] DenseState<T> state() const;

  void reduce_costs(const Potentials& origin);
  void set_plan(std::span<const Arc> plan);

  // As DenseIterate::support, by column and then in the penalty's order.
  [[nodiscard]] std::vector<Arc> support(Index most) const;

 private:
  const DeviceCost<T>* source_;
  Problem problem_;
  const Penalty* penalty_;
  Context* context_;
  device::Stream* stream_;
  Index stride_;
  std::vector<Index> row_starts_;
  device::Array<T> x_, cost_, capacity_;
};

}  // namespace longgrain::ot::cuda
