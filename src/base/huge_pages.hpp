#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace longgrain {

// Asks for huge pages wherever they fit in the range. A refusal changes nothing but speed.
inline void advise_huge_pages([[maybe_unused]] void* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  if (std::align(kHugePage, kHugePage, first, bytes) != nullptr) {
    madvise(first, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
  }
#endif
}

// For a large vector that is filled once, where page faults would be much of the time.
template <class T>
void reserve_in_huge_pages(std::vector<T>& values, std::size_t size) {
  std::vector<T> larger;
  larger.reserve(size);
  advise_huge_pages(larger.data(), sizeof(T) * larger.capacity());
  larger.assign(values.begin(), values.end());
  values.swap(larger);
}

}  // namespace longgrain
