#pragma once

#include <type_traits>

#include "base/index.hpp"

// Marks the few functions that both the host and the kernels call.
#ifdef __CUDACC__
#define LONGGRAIN_ANYWHERE __host__ __device__
#else
#define LONGGRAIN_ANYWHERE
#endif

namespace longgrain::device {

// An address in a device's memory. Only kernel.cuh says how to follow one, so host code that tries
// does not build.
template <class T>
class Pointer {
 public:
  Pointer() = default;
  LONGGRAIN_ANYWHERE explicit Pointer(T* address) : address_(address) {}

  template <class U>
    requires std::is_same_v<const U, T>
  // NOLINTNEXTLINE(*-explicit-constructor): as from T* to const T*.
  LONGGRAIN_ANYWHERE Pointer(Pointer<U> mutable_pointer) : address_(mutable_pointer.address()) {}

  LONGGRAIN_ANYWHERE explicit operator bool() const { return address_ != nullptr; }
  LONGGRAIN_ANYWHERE Pointer operator+(Index offset) const { return Pointer(address_ + offset); }
  LONGGRAIN_ANYWHERE inline T& operator[](Index at) const;

  // For the runtime.
  [[nodiscard]] LONGGRAIN_ANYWHERE T* address() const { return address_; }

 private:
  T* address_ = nullptr;
};

}  // namespace longgrain::device
