#include "emulator/memory.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"
#include "emulator/emulator.hpp"

namespace longgrain::emulator {

void* Memory::allocate(int device, std::size_t bytes, const void* owner) {
  void* address = nullptr;
  if (bytes > free_bytes(device) || posix_memalign(&address, 256, bytes) != 0) return nullptr;
  std::memset(address, 0xFF, bytes);
  allocations_[static_cast<std::byte*>(address)] = {bytes, device, owner};
  counters.peak_bytes = std::max(counters.peak_bytes, used_bytes(device));
  return address;
}

void Memory::release(void* address, const void* owner) noexcept {
  const auto found = allocations_.find(static_cast<std::byte*>(address));
  if (found == allocations_.end() || found->second.owner != owner) {
    std::fputs("emulator: released memory that was not allocated there\n", stderr);
    std::abort();
  }
  allocations_.erase(found);
  std::free(address);
}

int Memory::release_all(const void* owner) noexcept {
  return static_cast<int>(std::erase_if(allocations_, [&](const auto& entry) {
    if (entry.second.owner != owner) return false;
    std::free(const_cast<std::byte*>(entry.first));
    return true;
  }));
}

std::size_t Memory::free_bytes(int device) const {
  return std::max<std::int64_t>(controls.memory_bytes - used_bytes(device), 0);
}

int Memory::device_of(const void* address) const {
  const auto found = find(address);
  return found == allocations_.end() ? -1 : found->second.device;
}

void Memory::require_device(int device, const void* address, std::size_t bytes,
                            const char* what) const {
  const auto found = find(address);
  if (found == allocations_.end() || found->second.device != device) {
    throw Fault(concat(what, " is not in the memory of device ", device));
  }
  const std::size_t end = (static_cast<const std::byte*>(address) - found->first) + bytes;
  if (end > found->second.bytes) {
    throw Fault(concat(what, " ends ", end - found->second.bytes, " bytes beyond its allocation"));
  }
}

void Memory::require_host(const void* address, const char* what) const {
  if (device_of(address) >= 0) throw Fault(concat(what, " is not in the host's memory"));
}

Memory::Allocations::const_iterator Memory::find(const void* address) const {
  const auto* byte = static_cast<const std::byte*>(address);
  auto found = allocations_.upper_bound(byte);
  if (found == allocations_.begin()) return allocations_.end();
  --found;
  return std::less()(byte, found->first + found->second.bytes) ? found : allocations_.end();
}

std::int64_t Memory::used_bytes(int device) const {
  std::size_t used = 0;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.device == device) used += allocation.bytes;
  }
  return static_cast<std::int64_t>(used);
}

}  // namespace longgrain::emulator
