// The one file that nvcc compiles. The emulator compiles it too, as plain C++.
#include "ot/cuda/kernels/backend.hpp"

#include "ot/cuda/kernels/entries.cuh"

namespace longgrain::LONGGRAIN_TARGET {

device::KernelTable transport_kernels() {
  device::KernelTable table;
  return table;
}

}  // namespace longgrain::LONGGRAIN_TARGET
