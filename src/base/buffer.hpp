#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "base/index.hpp"

namespace longgrain {

struct UnmapPages {
  std::size_t bytes = 0;
  void operator()(void* pages) const;
};

// Zeroed, page-aligned memory, in huge pages where the system offers them. Throws std::bad_alloc.
std::unique_ptr<void, UnmapPages> map_pages(std::size_t bytes);

// A large array of zeros. Unlike a vector, it is first touched by the threads that use it, takes
// one page fault per 2 MiB, and goes back to the system when destroyed.
template <class T>
  requires std::is_arithmetic_v<T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) : pages_(map_pages(sizeof(T) * size)) {}

  [[nodiscard]] T* data() { return static_cast<T*>(pages_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(pages_.get()); }

 private:
  std::unique_ptr<void, UnmapPages> pages_;
};

}  // namespace longgrain
