#include "longgrain/base/device.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "array_view.hpp"
#include "ot/cuda/backend.hpp"
#include "ot/cuda/open_stream.hpp"

namespace longgrain::bindings {

ArrayView::ArrayView(nb::ndarray<nb::ro> array)
    : owner_(std::move(array)),
      first_(static_cast<const std::byte*>(owner_.data())),
      shape_(owner_.shape_ptr(), owner_.shape_ptr() + owner_.ndim()),
      strides_(owner_.stride_ptr(), owner_.stride_ptr() + owner_.ndim()) {}

std::string ArrayView::dtype() const {
  using Code = nb::dlpack::dtype_code;
  const int bits = owner_.dtype().bits;
  switch (static_cast<Code>(owner_.dtype().code)) {
    case Code::Bool:
      return "bool";
    case Code::Int:
      return concat("int", bits);
    case Code::UInt:
      return concat("uint", bits);
    case Code::Bfloat:
      return concat("bfloat", bits);
    case Code::Complex:
      return concat("complex", bits);
    default:  // The codes that remain are those of floats, most of them under 16 bits.
      return concat("float", bits);
  }
}

std::vector<ArrayView> ArrayView::unstacked() const {
  if (shape_.empty()) reject("the array has no axes");
  ArrayView part = *this;
  part.shape_.erase(part.shape_.begin());
  part.strides_.erase(part.strides_.begin());
  std::vector<ArrayView> parts(shape_[0], part);
  const std::int64_t step = strides_[0] * static_cast<std::int64_t>(owner_.itemsize());
  for (std::int64_t at = 0; at < shape_[0]; ++at) parts[at].first_ += at * step;
  return parts;
}

void bind_device(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ArrayView>(module, "ArrayView")
      .def(nb::init<nb::ndarray<nb::ro>>(), "array"_a)
      .def_prop_ro("shape", &ArrayView::shape)
      .def_prop_ro("dtype", &ArrayView::dtype)
      .def("unstacked", &ArrayView::unstacked);
  nb::class_<CudaDevice>(module, "CudaDevice")
      .def(
          "__init__",
          [](CudaDevice* device, int index, std::uintptr_t stream) {
            new (device) CudaDevice{index, std::bit_cast<void*>(stream)};
          },
          "index"_a, "stream"_a)
      .def_ro("index", &CudaDevice::index)
      .def_prop_ro("stream",
                   [](CudaDevice device) { return std::bit_cast<std::uintptr_t>(device.stream); });
  module.def("parse_device", parse_device, "name"_a);
  module.def(
      "require_device", [](CudaDevice device) { ot::cuda::open_stream(device); }, "device"_a,
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "lend_device_backend",
      [](std::uintptr_t address) {
        ot::cuda::lend_backend(std::bit_cast<const device::Backend*>(address));
      },
      "address"_a);
}

}  // namespace longgrain::bindings
