#include "hub/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace longgrain::hub {
namespace {

constexpr std::size_t kRegionBytes = std::size_t{64} << 20;
constexpr std::size_t kFewestBytes = std::size_t{16} << 10;

}  // namespace

bool Arena::suits(std::size_t bytes) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes >= kFewestBytes && bytes <= kRegionBytes / 4 && bytes % page == 0;
}

void* Arena::take(std::size_t bytes) {
  Plots& plots = plots_[bytes];
  if (!plots.vacant.empty()) {
    void* const pages = plots.vacant.back();
    plots.vacant.pop_back();
    return pages;
  }
  if (plots.vacant.capacity() <= plots.made) plots.vacant.reserve(2 * (plots.made + 1));
  if (left_ < bytes) {
    regions_.push_back(map_pages(kRegionBytes));
    left_ = kRegionBytes;
  }
  ++plots.made;
  left_ -= bytes;
  return static_cast<std::byte*>(regions_.back().get()) + left_;
}

void Arena::give(std::size_t bytes, void* pages) {
  madvise(pages, bytes, MADV_DONTNEED);
  plots_[bytes].vacant.push_back(pages);
}

}  // namespace longgrain::hub
