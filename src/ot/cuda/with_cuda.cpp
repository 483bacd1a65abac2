#include "device/cuda_runtime.hpp"
#include "ot/cuda/backend.hpp"
#include "ot/cuda/kernels/backend.hpp"

namespace longgrain::ot::cuda {

const device::Backend& built_in_backend() {
  static const device::KernelTable kernels = LONGGRAIN_TARGET::transport_kernels();
  static const device::Backend cuda{
      [](CudaDevice device) { return device::open_cuda_queue(device, kernels); }, kernels};
  return cuda;
}

}  // namespace longgrain::ot::cuda
