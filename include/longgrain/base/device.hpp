#pragma once

#include <optional>
#include <string_view>

namespace longgrain {

/// A GPU, and the stream on which a solve queues its work. A solve returns once that work is done.
struct CudaDevice {
  int index = 0;
  void* stream = nullptr;  ///< A cudaStream_t of that device. Null is the default stream.
};

/// From "cuda" or "cuda:N", and nothing from "cpu". Throws std::invalid_argument otherwise.
[[nodiscard]] std::optional<CudaDevice> parse_device(std::string_view name);

}  // namespace longgrain
