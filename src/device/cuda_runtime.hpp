#pragma once

#include "device/runtime.hpp"

namespace longgrain::device {

// A queue of the CUDA runtime. Throws std::invalid_argument, with the reason, unless the device is
// there and can run these kernels.
std::unique_ptr<Queue> open_cuda_queue(CudaDevice device, const KernelTable& kernels);

}  // namespace longgrain::device
