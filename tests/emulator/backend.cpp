// The library's kernels, compiled as plain C++.
#include "ot/cuda/kernels/backend.cu"  // NOLINT(bugprone-suspicious-include)
#include "emulator/emulator.hpp"

namespace longgrain::emulator {

const device::Backend& backend() {
  static const device::Backend emulated{open_queue, emulated::transport_kernels()};
  return emulated;
}

}  // namespace longgrain::emulator
