#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "bindings.hpp"
#include "longgrain/train/model.hpp"

namespace longgrain::bindings {
namespace {

struct StepModel {
  machine::Network network;
  train::Workload workload;
  train::SimulationOptions options;
};

void construct(StepModel* self, const machine::Network& network, double model_bytes,
               double compute_seconds, double update_seconds, int buckets, double backward_share,
               bool rounded, std::optional<int> all_reduce_buckets,
               std::vector<std::vector<double>> compute_samples) {
  new (self) StepModel{network, {model_bytes, compute_seconds, update_seconds, buckets}};
  self->workload.backward_share = backward_share;
  self->workload.all_reduce_buckets = all_reduce_buckets;
  // lg.train.Gossip leaves only exact sums to the back end's ring.
  if (rounded) self->workload.of_groups = self->workload.of_everyone = train::Reduction::kParts;
  if (!compute_samples.empty()) {
    self->options.stragglers = train::MeasuredTimes{std::move(compute_samples)};
  }
  self->options.controls.cancelled = raise_pending_signal;
}

std::tuple<double, double, double> as_tuple(const train::Prediction& prediction) {
  return {prediction.step_seconds, prediction.wait_seconds, prediction.bytes_sent};
}

auto gossip(const StepModel& model, const train::Topology& topology) {
  return as_tuple(train::simulate_gossip(topology, model.workload, model.network, model.options));
}

auto all_reduce(const StepModel& model) {
  return as_tuple(train::simulate_all_reduce(model.workload, model.network, model.options));
}

nb::tuple choose(const StepModel& model, double slack) {
  const train::Choice choice = [&] {
    const nb::gil_scoped_release released;
    return train::choose_topology(model.workload, model.network, model.options, slack);
  }();
  const nb::dict seconds;
  for (const train::Candidate& candidate : choice.candidates) {
    seconds[nb::cast(to_string(candidate.kind))] = candidate.prediction.step_seconds;
  }
  return nb::make_tuple(to_string(choice.kind), choice.reason, seconds);
}

train::Topology topology_on(std::string_view name, const machine::Network& network) {
  return train::topology_on(train::parse_topology(name), network);
}

}  // namespace

void bind_train_model(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<nb::gil_scoped_release>;
  module.def("topology_on", topology_on, "name"_a, "network"_a);
  nb::class_<StepModel>(module, "StepModel")
      .def("__init__", construct, "network"_a, nb::kw_only(), "model_bytes"_a, "compute_seconds"_a,
           "update_seconds"_a = 0.0, "buckets"_a = 1,
           "backward_share"_a = train::Workload{}.backward_share, "rounded"_a = false,
           "all_reduce_buckets"_a = nb::none(), "compute_samples"_a = nb::tuple())
      .def("gossip", gossip, "topology"_a, Released())
      .def("all_reduce", all_reduce, Released())
      .def("choose", choose, "slack"_a = 0.05);
}

}  // namespace longgrain::bindings
