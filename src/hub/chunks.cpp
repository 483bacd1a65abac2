#include "hub/chunks.hpp"

#include <algorithm>

#include "base/index.hpp"

namespace longgrain::hub {

Chunks cut(const Job& job) {
  const Index most = job.options.chunk_bytes / static_cast<Index>(element_bytes(job.precision));
  Chunks chunks{.first = {0}};
  for (int tensor = 0; tensor < std::ssize(job.sizes); ++tensor) {
    const Index size = job.sizes[tensor];
    for (Index offset = 0; offset < size; offset += most) {
      chunks.all.push_back({tensor, offset, std::min(most, size - offset)});
    }
    chunks.first.push_back(static_cast<int>(chunks.all.size()));
  }
  return chunks;
}

}  // namespace longgrain::hub
