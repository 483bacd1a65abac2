#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "longgrain/base/matrix_view.hpp"
#include "longgrain/base/summary.hpp"

namespace longgrain::bindings {

namespace nb = nanobind;

void bind_base(nb::module_& module);
void bind_comm(nb::module_& module);
void bind_concord(nb::module_& module);
void bind_device(nb::module_& module);
void bind_hub(nb::module_& module);
void bind_hub_model(nb::module_& module);
void bind_io(nb::module_& module);
void bind_io_ratings(nb::module_& module);
void bind_machine(nb::module_& module);
void bind_ot(nb::module_& module);
void bind_ot_cuda(nb::module_& module);
void bind_ot_entropic(nb::module_& module);
void bind_ot_labelled(nb::module_& module);
void bind_ot_sparse(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_sgd_linear(nb::module_& module);
void bind_sgd_cut(nb::module_& module);
void bind_sgd_factor(nb::module_& module);
void bind_spmm(nb::module_& module);
void bind_train(nb::module_& module);
void bind_train_model(nb::module_& module);

// Python's own exception goes up through the solver, so a handler's error arrives unchanged.
inline bool raise_pending_signal() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return false;
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

template <class T>
using InputVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
using InputMatrix = nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>;

template <class T>
std::span<const T> as_span(const InputVector<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
std::vector<T> as_vector(const InputVector<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
MatrixView<T> as_view(const InputMatrix<T>& array) {
  return {array.data(), static_cast<std::int64_t>(array.shape(0)),
          static_cast<std::int64_t>(array.shape(1)), array.stride(0), array.stride(1)};
}

inline nb::tuple summary_tuple(const Summary& summary) {
  return nb::make_tuple(to_string(summary.status), summary.iterations, summary.seconds,
                        summary.method, summary.device, summary.threads);
}

// Hands the vector's memory to NumPy.
template <class T>
nb::ndarray<nb::numpy, T, nb::ndim<1>> to_numpy(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* vector) noexcept {
    std::default_delete<std::vector<T>>()(static_cast<std::vector<T>*>(vector));
  });
  std::vector<T>& kept = *owned.release();
  return {kept.data(), {kept.size()}, owner};
}

}  // namespace longgrain::bindings
