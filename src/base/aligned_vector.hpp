#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace longgrain {

template <class T>
struct CacheLineAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name
  static constexpr std::align_val_t kLine{64};

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kLine));
  }
  void deallocate(T* items, std::size_t /*count*/) { ::operator delete(items, kLine); }
  bool operator==(const CacheLineAllocator&) const = default;
};

// It starts on a cache line, so that no vector load from it straddles two.
template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace longgrain
