#pragma once

#include "device/stream.hpp"

namespace longgrain::ot::cuda {

// Throws std::invalid_argument if the device cannot be used. Its first use checks a few small
// solves against the CPU's, and throws std::runtime_error if they differ.
device::Stream open_stream(CudaDevice device);

}  // namespace longgrain::ot::cuda
