#include "device/stream.hpp"

#include "base/resources.hpp"
#include "base/text.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::device {

Stream::Stream(const Backend& backend, CudaDevice device)
    : kernels_(&backend.kernels), queue_(backend.open(device)), index_(device.index) {}

std::string Stream::name() const { return concat("cuda:", index_); }

bool Stream::holds(const void* address, std::string_view argument) const {
  const int owner = queue_->owner_of(address);
  if (owner >= 0 && owner != index_) {
    reject(argument, " is on cuda:", owner, ", but device is '", name(), "'");
  }
  return owner >= 0;
}

void Stream::require_memory(double bytes, Purpose purpose) const {
  if (bytes > free_bytes()) refuse(bytes, purpose);
}

std::unique_ptr<void, Release> Stream::allocate_bytes(double bytes, Purpose purpose) {
  constexpr double kMoreThanAnyDevice = 0x1p50;
  if (bytes == 0) return {};
  void* address =
      bytes < kMoreThanAnyDevice ? queue_->allocate(static_cast<std::size_t>(bytes)) : nullptr;
  if (address == nullptr) refuse(bytes, purpose);
  return {address, Release{queue_.get()}};
}

void Stream::refuse(double bytes, Purpose purpose) const {
  throw OutOfMemory(concat(purpose.what, " needs ", describe_bytes(bytes), " on ", name(), ", but ",
                           describe_bytes(free_bytes()), " is free; ", purpose.way_out));
}

}  // namespace longgrain::device
