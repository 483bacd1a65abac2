// Memory for blocks, in huge pages. A step streams through thousands of blocks, and in small pages
// the walks of the page table slow that down.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "base/buffer.hpp"

namespace longgrain::hub {

// For one thread at a time.
class Arena {
 public:
  [[nodiscard]] static bool suits(std::size_t bytes);

  [[nodiscard]] void* take(std::size_t bytes);
  // The pages go back to the system. Their addresses stay, since a hole would split the mapping,
  // and a process may have only so many.
  void give(std::size_t bytes, void* pages);

 private:
  struct Plots {
    std::size_t made = 0;
    std::vector<void*> vacant;  // With room for all, so that `give` cannot fail.
  };

  std::vector<std::unique_ptr<void, UnmapPages>> regions_;
  std::size_t left_ = 0;  // At the start of the last region.
  std::map<std::size_t, Plots> plots_;
};

}  // namespace longgrain::hub
