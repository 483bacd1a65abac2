// Python checks shapes and dtypes, and lends a member to one thread at a time. See hub/_client.py.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <tuple>
#include <variant>

#include "base/text.hpp"
#include "hub_calls.hpp"
#include "longgrain/hub/client.hpp"
#include "longgrain/hub/server.hpp"

namespace longgrain::bindings {
namespace {

using namespace nb::literals;
using std::int64_t;
using Rules = std::vector<std::variant<train::Sgd, train::Adam>>;

std::vector<train::Rule> to_rules(const Rules& given) {
  std::vector<train::Rule> rules;
  for (const auto& rule : given) std::visit([&](const auto& is) { rules.emplace_back(is); }, rule);
  return rules;
}

hub::Reduction to_reduction(bool mean) {
  return mean ? hub::Reduction::kMean : hub::Reduction::kSum;
}

nb::tuple report_tuple(const hub::StepReport& report) {
  nb::list touched;
  for (const bool one : report.touched) touched.append(one);
  return nb::make_tuple(report.steps, report.ranks, report.included, report.skipped, touched);
}

// NumPy takes the vectors over.
template <class T>
nb::tuple state_tuple(hub::State<T> state) {
  nb::list tensors;
  for (hub::TensorState<T>& tensor : state.tensors) {
    tensors.append(nb::make_tuple(to_numpy(std::move(tensor.values)),
                                  to_numpy(std::move(tensor.first)),
                                  to_numpy(std::move(tensor.second)),
                                  to_numpy(std::move(tensor.window_mean)), tensor.updates));
  }
  return nb::make_tuple(state.steps, tensors, to_python_bytes(state.attachment));
}

template <class T>
class PythonClient {
 public:
  using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
  using Output = std::optional<nb::ndarray<T, nb::c_contig, nb::device::cpu>>;
  using Tensors = std::vector<std::tuple<int64_t, Output, int>>;
  using TensorStates = std::vector<std::tuple<Input, Input, Input, Input, int64_t>>;
  using State = std::tuple<int64_t, TensorStates, nb::object>;

  PythonClient(Tensors tensors, int rank, const HubMember& member, const hub::JobOptions& job,
               nb::object snapshot)
      : tensors_(std::move(tensors)),
        client_(described(),
                hub::ClientOptions{rank, member.options, job, snapshot_from(std::move(snapshot))}) {
  }

  [[nodiscard]] bool joined_late() const { return client_->joined_late(); }

  nb::bytes take_snapshot() {
    return to_python_bytes(released([&] { return client_->take_snapshot(); }));
  }

  void begin_step(const Rules& rules) {
    released([&] { client_->begin(to_rules(rules)); });
  }

  void begin_reduce(bool mean) {
    released([&] { client_->begin(to_reduction(mean)); });
  }

  void push(const std::vector<std::pair<int, Input>>& gradients) {
    released([&] {
      for (const auto& [tensor, array] : gradients) {
        client_->push(tensor, {array.data(), array.size()});
      }
    });
  }

  void discard() {
    released([&] { client_->discard(); });
  }

  nb::tuple step(const Rules& rules) {
    return report_tuple(released([&] { return client_->step(to_rules(rules)); }));
  }

  nb::tuple reduce(const std::vector<Output>& out, bool mean) {
    if (out.size() != tensors_.size()) reject("out must have an entry for each tensor");
    std::vector<T*> pointers;
    pointers.reserve(out.size());
    for (const Output& array : out) {
      pointers.push_back(memory(array, std::get<0>(tensors_[pointers.size()])));
    }
    return report_tuple(released([&] { return client_->reduce(pointers, to_reduction(mean)); }));
  }

  nb::dict gather(nb::handle data) {
    std::string own = to_bytes_string(data);
    nb::dict gathered;
    for (auto& [rank, bytes] : released([&] { return client_->gather(std::move(own)); })) {
      gathered[nb::int_(rank)] = to_python_bytes(std::exchange(bytes, {}));
    }
    return gathered;
  }

  nb::tuple state() {
    return state_tuple(released([&] { return client_->state(); }));
  }

  nb::bytes restore(const std::optional<State>& given) {
    if (!given) return to_python_bytes(released([&] { return client_->restore(nullptr); }));
    hub::State<T> state{std::get<0>(*given), {}, to_bytes_string(std::get<2>(*given))};
    const TensorStates& tensors = std::get<1>(*given);
    return to_python_bytes(released([&] {
      for (const auto& [values, first, second, mean, updates] : tensors) {
        state.tensors.push_back({copy(values), copy(first), copy(second), copy(mean), updates});
      }
      return client_->restore(&state);
    }));
  }

  void save(const nb::bytes& path, nb::handle attachment) {
    const std::string name = to_bytes_string(path);
    std::string bytes = to_bytes_string(attachment);
    released([&] { client_->save(name, std::move(bytes)); });
  }

  nb::bytes load(const nb::bytes& path) {
    const std::string name = to_bytes_string(path);
    return to_python_bytes(released([&] { return client_->load(name); }));
  }

  [[nodiscard]] nb::tuple status() const {
    return status_tuple(released([&] { return client_->status(); }));
  }

  void close() {
    released([&] { client_->close(); });
  }

 private:
  static std::vector<T> copy(const Input& array) {
    return {array.data(), array.data() + array.size()};
  }

  static T* memory(const Output& array, int64_t size) {
    if (!array) return nullptr;
    if (std::cmp_not_equal(array->size(), size)) reject("an array differs in size from its tensor");
    return array->data();
  }

  [[nodiscard]] std::vector<hub::Tensor<T>> described() const {
    static T nothing{};  // An empty array may lie at null, which would mean that it has no values.
    std::vector<hub::Tensor<T>> tensors;
    tensors.reserve(tensors_.size());
    for (const auto& [size, array, group] : tensors_) {
      tensors.push_back({size, array && size == 0 ? &nothing : memory(array, size), group});
    }
    return tensors;
  }

  Tensors tensors_;  // Keeps the parameters alive for longer than the client.
  Owned<hub::Client<T>> client_;
};

template <class T>
void bind_client(nb::module_& module, const char* name) {
  using Self = PythonClient<T>;
  // A converted array would be a copy, and writes to it would be lost.
  nb::class_<Self>(module, name)
      .def(nb::init<typename Self::Tensors, int, const HubMember&, const hub::JobOptions&,
                    nb::object>(),
           "tensors"_a.noconvert(), "rank"_a, "member"_a, "job"_a, "snapshot"_a.none())
      .def("joined_late", &Self::joined_late)
      .def("take_snapshot", &Self::take_snapshot)
      .def("begin_step", &Self::begin_step, "rules"_a)
      .def("begin_reduce", &Self::begin_reduce, "mean"_a)
      .def("push", &Self::push, "gradients"_a.noconvert())
      .def("discard", &Self::discard)
      .def("step", &Self::step, "rules"_a)
      .def("reduce", &Self::reduce, "out"_a.noconvert(), "mean"_a)
      .def("gather", &Self::gather, "data"_a)
      .def("state", &Self::state)
      .def("restore", &Self::restore, "state"_a.none())
      .def("save", &Self::save, "path"_a, "attachment"_a)
      .def("load", &Self::load, "path"_a)
      .def("status", &Self::status)
      .def("close", &Self::close);
}

void bind_server(nb::module_& module) {
  using Self = Owned<hub::Server>;
  nb::class_<Self>(module, "HubServer")
      .def("__init__", [](Self* self, const HubMember& member) { new (self) Self(member.options); })
      .def("wait",
           [](Self& self, double seconds) { return released([&] { return self->wait(seconds); }); })
      .def("status",
           [](Self& self) { return status_tuple(released([&] { return self->status(); })); })
      .def("close", [](Self& self) { released([&] { self->close(); }); });
}

void construct_job(hub::JobOptions* self, int workers, int servers, double timeout, double patience,
                   int64_t chunk_bytes, bool bfloat16, bool fixed_order, bool replicate,
                   int backup_workers, bool probe) {
  new (self) hub::JobOptions{.workers = workers,
                             .servers = servers,
                             .timeout = timeout,
                             .patience = patience,
                             .chunk_bytes = chunk_bytes,
                             .wire = bfloat16 ? hub::Wire::kBfloat16 : hub::Wire::kExact,
                             .fixed_order = fixed_order,
                             .replicate = replicate,
                             .backup_workers = backup_workers,
                             .probe = probe};
}

nb::tuple read_checkpoint(const nb::bytes& path) {
  const std::string name = to_bytes_string(path);
  return std::visit([](auto state) { return state_tuple(std::move(state)); },
                    released([&] { return hub::read_checkpoint(name); }));
}

}  // namespace

void bind_hub(nb::module_& module) {
  bind_hub_calls(module);
  nb::class_<hub::JobOptions>(module, "HubJob").def("__init__", construct_job);
  bind_client<float>(module, "HubClient32");
  bind_client<double>(module, "HubClient64");
  bind_server(module);
  module.def("read_hub_checkpoint", read_checkpoint, "path"_a);
}

}  // namespace longgrain::bindings
