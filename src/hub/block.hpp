// The unit of memory in the hub. A block is filled once and then only read, so sockets, threads and
// steps share it without copies or locks, and a step is undone by dropping its blocks.
#pragma once

#include <cstddef>
#include <memory>

namespace longgrain::hub {

class Block {
 public:
  Block() = default;  // Empty.
  // Not initialised, and aligned to a cache line. Freed blocks are used again, since fresh pages
  // cost more than the copy that fills them.
  explicit Block(std::size_t size);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::byte* data() const { return bytes_.get(); }

 private:
  std::shared_ptr<std::byte> bytes_;
  std::size_t size_ = 0;
};

// Returns the freed blocks to the system. A member calls this when it ends.
void release_spare_blocks();

}  // namespace longgrain::hub
