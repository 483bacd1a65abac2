// How kernels see a matrix. The headers of this folder are the contracts between the host and the
// kernels of the same name: one plain struct for each.
#pragma once

#include "device/pointer.hpp"
#include "ot/types.hpp"

namespace longgrain::ot::cuda {

using device::Pointer;

// A MatrixView in a device's memory.
template <class T>
struct Entries {
  Pointer<const T> data;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;

  [[nodiscard]] Entries transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
};

}  // namespace longgrain::ot::cuda
