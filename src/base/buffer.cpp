#include "base/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace longgrain {

void UnmapPages::operator()(void* pages) const { munmap(pages, bytes); }

std::unique_ptr<void, UnmapPages> map_pages(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(pages, bytes, MADV_HUGEPAGE);  // Only advice: a refusal changes nothing but speed.
#endif
  return {pages, UnmapPages{bytes}};
}

}  // namespace longgrain
