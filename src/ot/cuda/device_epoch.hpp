#pragma once

#include <vector>

#include "device/stream.hpp"
#include "ot/cuda/kernels/working_set.hpp"

namespace longgrain::ot::cuda {

// Steps on a working set, with a device's copy of the host's arrays.
template <class T>
class DeviceEpoch {
 public:
  // `all` spans every slice and has no prox of its own. The arrays must outlive this.
  DeviceEpoch(const SparseStep<T>& all, const Nodes<T>& rows, Index row_count,
              device::Stream& stream);

  void step(T keep);

  // Writes the images of the latest step to the host's arrays.
  void fetch_images();

 private:
  Pointer<T> copy_of(const T* values, Index count);
  DeviceNodes<T> copy_of(const Nodes<T>& nodes, Index count);
  void index_rows();

  SparseStep<T> host_;
  Nodes<T> host_rows_;
  device::Stream* stream_;
  Index entries_;
  Index taken_ = 0;
  std::vector<device::Array<T>> values_;
  device::Array<Index> slice_start_, row_start_, row_entries_;
  device::Array<Node> row_;
  SliceStep<T> slice_step_{};
  RowStep<T> row_step_{};
};

}  // namespace longgrain::ot::cuda
