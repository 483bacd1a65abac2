#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "bindings.hpp"

namespace longgrain::bindings {

// Where the entries of an array lie, on the host or on a device. It keeps them alive, and never
// reads one.
class ArrayView {
 public:
  explicit ArrayView(nb::ndarray<nb::ro> array);

  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] std::string dtype() const;  // As NumPy names it.

  // A view for each position along the first axis.
  [[nodiscard]] std::vector<ArrayView> unstacked() const;

  template <class T>
  [[nodiscard]] bool holds() const {
    return owner_.dtype() == nb::dtype<T>();
  }

  template <class T>
  [[nodiscard]] MatrixView<T> matrix() const {
    if (shape_.size() != 2 || !holds<T>()) reject("the arrays must be matrices of one float dtype");
    return {reinterpret_cast<const T*>(first_), shape_[0], shape_[1], strides_[0], strides_[1]};
  }

 private:
  nb::ndarray<nb::ro> owner_;
  const std::byte* first_;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
};

}  // namespace longgrain::bindings
