#include "base/text.hpp"
#include "ot/cuda/backend.hpp"

namespace longgrain::ot::cuda {

const device::Backend& built_in_backend() {
  static const device::Backend missing{[](CudaDevice) -> std::unique_ptr<device::Queue> {
    reject(
        "device is 'cuda', but longgrain was built without CUDA; build it again with nvcc on PATH");
  }};
  return missing;
}

}  // namespace longgrain::ot::cuda
