#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace longgrain::emulator {

// The allocations of all devices. Each is fresh from the heap, so AddressSanitizer guards its ends.
class Memory {
 public:
  // Filled with 0xFF, which is NaN to a float and -1 to an integer. Null if there is no room.
  [[nodiscard]] void* allocate(int device, std::size_t bytes, const void* owner);
  void release(void* address, const void* owner) noexcept;

  // Returns how many there were.
  int release_all(const void* owner) noexcept;

  [[nodiscard]] std::size_t free_bytes(int device) const;
  [[nodiscard]] int device_of(const void* address) const;  // -1 for the host.

  // These throw Fault, and call the range `what`.
  void require_device(int device, const void* address, std::size_t bytes, const char* what) const;
  void require_host(const void* address, const char* what) const;

 private:
  struct Allocation {
    std::size_t bytes;
    int device;
    const void* owner;
  };
  using Allocations = std::map<const std::byte*, Allocation>;

  [[nodiscard]] Allocations::const_iterator find(const void* address) const;
  [[nodiscard]] std::int64_t used_bytes(int device) const;

  Allocations allocations_;
};

}  // namespace longgrain::emulator
