#pragma once

#include <span>
#include <vector>

#include "base/context.hpp"
#include "device/stream.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::ot::cuda {

template <class T>
struct NamedView {
  MatrixView<T> view;
  const char* name;
};

template <class T>
struct Staged {
  std::vector<Entries<T>> entries;
  device::Array<T> storage;
};

// Lets kernels read the caller's arrays. Those on the device stay where they are, and the rest are
// uploaded in C order, the small ones together.
template <class T>
Staged<T> stage(std::span<const NamedView<T>> arguments, device::Stream& stream, Context& context);

}  // namespace longgrain::ot::cuda
