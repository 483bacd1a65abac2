#include "ot/cuda/open_stream.hpp"

#include "ot/cuda/backend.hpp"

namespace longgrain::ot::cuda {

device::Stream open_stream(CudaDevice device) { return {backend(), device}; }

}  // namespace longgrain::ot::cuda
