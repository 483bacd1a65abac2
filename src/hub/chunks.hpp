// Tensors, cut into the pieces that travel and are updated independently.
#pragma once

#include <cstdint>
#include <vector>

#include "hub/view.hpp"

namespace longgrain::hub {

struct Chunk {
  int tensor = 0;
  std::int64_t offset = 0;  // In the tensor, in elements.
  std::int64_t size = 0;    // Never 0.
};

struct Chunks {
  std::vector<Chunk> all;  // By tensor, then by offset.
  std::vector<int> first;  // Tensor t has those from first[t] up to first[t + 1].
};

// The job must be within the limits of options.hpp.
Chunks cut(const Job& job);

}  // namespace longgrain::hub
