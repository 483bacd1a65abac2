#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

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

}  // namespace longgrain
