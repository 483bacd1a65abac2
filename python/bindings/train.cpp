#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <tuple>

#include "bindings.hpp"
#include "longgrain/train/buckets.hpp"
#include "longgrain/train/fused.hpp"
#include "longgrain/train/topology.hpp"
#include "train/stepper.hpp"

namespace longgrain::bindings {
namespace {

using namespace nb::literals;
using std::int64_t;
using train::Exchange;
using train::Topology;

// Tensors come by address: taking hundreds through DLPack would cost more than updating them.
using Address = std::uintptr_t;
using SliceRow = std::tuple<int64_t, int64_t, Address, Address, Address, Address, Address, int64_t>;
using PeerRow = std::tuple<Address, bool, double, double>;
using WireBuffer = std::pair<Address, bool>;

template <class T>
T* at(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Buffer, class T>
Buffer as_buffer(const WireBuffer& buffer) {
  return buffer.second ? Buffer(at<train::Bfloat16>(buffer.first)) : Buffer(at<T>(buffer.first));
}

template <class T>
double step_as(train::Stepper& stepper, const std::vector<SliceRow>& slice_rows,
               const train::Rule& rule, const std::vector<PeerRow>& peer_rows,
               const WireBuffer& sent, const WireBuffer& outgoing, double gradient_scale) {
  std::vector<train::Slice<T>> slices;
  slices.reserve(slice_rows.size());
  for (const auto& [size, offset, parameter, gradient, first, second, mean, step] : slice_rows) {
    slices.push_back({size, offset, at<T>(parameter), at<T>(gradient), at<T>(first), at<T>(second),
                      at<T>(mean), step});
  }
  std::vector<train::Peer<T>> peers;
  peers.reserve(peer_rows.size());
  for (const auto& [address, rounded, weight, scale] : peer_rows) {
    peers.push_back({as_buffer<train::Incoming<T>, T>({address, rounded}), weight, scale});
  }
  const train::Mix<T> mix{peers, as_buffer<train::Incoming<T>, T>(sent),
                          as_buffer<train::Outgoing<T>, T>(outgoing)};
  return stepper.step<T>(slices, rule, mix, gradient_scale);
}

double fused_step(train::Stepper& stepper, const std::vector<SliceRow>& slices,
                  const std::optional<std::variant<train::Sgd, train::Adam>>& given, bool float64,
                  const std::vector<PeerRow>& peers, const WireBuffer& sent,
                  const WireBuffer& outgoing, double gradient_scale) {
  const nb::gil_scoped_release released;
  train::Rule rule;
  if (given) std::visit([&](const auto& chosen) { rule = chosen; }, *given);
  const auto step = float64 ? step_as<double> : step_as<float>;
  return step(stepper, slices, rule, peers, sent, outgoing, gradient_scale);
}

nb::list make_buckets(const std::vector<std::tuple<int64_t, int, int>>& rows, int64_t limit_bytes) {
  std::vector<train::TensorSize> tensors;
  tensors.reserve(rows.size());
  for (const auto& [elements, bytes, kind] : rows) tensors.push_back({elements, bytes, kind});
  nb::list buckets;
  for (const train::Bucket& bucket : train::make_buckets(tensors, limit_bytes)) {
    nb::list pieces;
    for (const train::Piece& piece : bucket.pieces) {
      pieces.append(nb::make_tuple(piece.tensor, piece.begin, piece.size, piece.offset));
    }
    buckets.append(nb::make_tuple(bucket.kind, bucket.size, pieces));
  }
  return buckets;
}

Topology from_matrices(const std::vector<InputMatrix<double>>& matrices,
                       const std::vector<int>& nodes) {
  std::vector<MatrixView<double>> views;
  views.reserve(matrices.size());
  for (const auto& matrix : matrices) views.push_back(as_view(matrix));
  return Topology(views, nodes);
}

nb::ndarray<nb::numpy, double, nb::ndim<2>> matrix(const Topology& topology, int64_t step) {
  const auto flat = to_numpy(topology.matrix(step));
  const auto workers = static_cast<std::size_t>(topology.workers());
  return {flat.data(), {workers, workers}, nb::cast(flat)};
}

void bind_topology(nb::module_& module) {
  nb::class_<Exchange>(module, "Exchange")
      .def_ro("sends_to", &Exchange::sends_to)
      .def_ro("receives_from", &Exchange::receives_from)
      .def_ro("weights", &Exchange::weights)
      .def_ro("own_weight", &Exchange::own_weight)
      .def_ro("group", &Exchange::group)
      .def_prop_ro("reduces", &Exchange::reduces);
  nb::class_<Topology>(module, "Topology")
      .def(
          "__init__",
          [](Topology* self, std::string_view name, const std::vector<int>& nodes) {
            new (self) Topology(train::parse_topology(name), nodes);
          },
          "name"_a, "nodes"_a)
      .def_static("from_matrices", from_matrices, "matrices"_a, "nodes"_a)
      .def_prop_ro("name", [](const Topology& self) { return to_string(self.kind()); })
      .def_prop_ro("workers", &Topology::workers)
      .def_prop_ro("period", &Topology::period)
      .def("exchange", &Topology::exchange, "step"_a, "rank"_a)
      .def("groups", &Topology::groups, "step"_a)
      .def("matrix", matrix, "step"_a)
      .def("mixing_rate", &Topology::mixing_rate, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void bind_train(nb::module_& module) {
  bind_topology(module);
  module.def("make_buckets", make_buckets, "tensors"_a, "limit_bytes"_a);
  nb::class_<train::Sgd>(module, "SgdRule")
      .def(nb::init<double, double, double, double, bool, bool>(), "lr"_a, "momentum"_a,
           "dampening"_a, "weight_decay"_a, "nesterov"_a, "maximize"_a);
  nb::class_<train::Adam>(module, "AdamRule")
      .def(nb::init<double, double, double, double, double, bool, bool, int64_t>(), "lr"_a,
           "beta1"_a, "beta2"_a, "eps"_a, "weight_decay"_a, "decoupled"_a, "maximize"_a,
           "window"_a);
  nb::class_<train::Stepper>(module, "Stepper").def(nb::init<int>(), "threads"_a);
  module.def("fused_step", fused_step, "stepper"_a, "slices"_a, "rule"_a.none(), nb::kw_only(),
             "float64"_a, "peers"_a = nb::tuple(), "sent"_a = WireBuffer(),
             "outgoing"_a = WireBuffer(), "gradient_scale"_a = 1.0);
}

}  // namespace longgrain::bindings
