#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "longgrain/plan/multiply.hpp"
#include "longgrain/plan/training.hpp"

namespace longgrain::bindings {
namespace {

using Number = std::optional<double>;

train::Stragglers stragglers_of(double delay, Number probability, std::vector<double> measured) {
  if (!measured.empty()) return train::MeasuredTimes{{std::move(measured)}};
  if (probability) return train::OccasionalDelay{*probability, delay};
  if (delay != 0) return train::ExponentialDelay{delay};
  return train::NoStragglers{};
}

// In the order of the fields of lg.plan.TrainingChoice.
nb::tuple as_tuple(const plan::TrainingChoice& one) {
  const nb::object topology = one.topology ? nb::cast(to_string(*one.topology)) : nb::none();
  return nb::make_tuple(to_string(one.method), topology, one.servers, one.backups, one.step_seconds,
                        one.compute_seconds, one.communication_seconds, one.straggler_seconds,
                        to_string(one.bottleneck), one.batches_per_second, one.batches_per_dollar,
                        one.spread, one.hiding_bandwidth,
                        nb::tuple(nb::cast(one.seconds_by_bandwidth)), one.caveat);
}

nb::tuple plan_training(const machine::Profile& profile, double model_bytes, double compute_seconds,
                        double update_seconds, double backward_share, int tensors, double delay,
                        Number delay_probability, std::vector<double> compute_samples,
                        bool bfloat16, double bucket_bytes, bool replicate, bool sum_only,
                        std::optional<int> servers, std::optional<int> backups, Number node_price,
                        Number server_price, double slack) {
  const plan::TrainingJob job{
      model_bytes,    compute_seconds,
      update_seconds, backward_share,
      tensors,        stragglers_of(delay, delay_probability, std::move(compute_samples))};
  plan::TrainingOptions options{bfloat16, bucket_bytes, replicate,    sum_only, servers,
                                backups,  node_price,   server_price, slack};
  options.controls.cancelled = raise_pending_signal;
  const plan::TrainingPlan found = [&] {
    const nb::gil_scoped_release released;
    return plan::training(job, profile, options);
  }();
  nb::list choices;
  for (const plan::TrainingChoice& one : found.choices) choices.append(as_tuple(one));
  return nb::make_tuple(choices, found.recommended, found.recommended_exact, found.bandwidth,
                        found.hiding_servers, found.notes);
}

nb::tuple plan_multiply(const machine::Profile& profile, std::array<std::int64_t, 3> shape,
                        std::optional<std::int64_t> nonzeros, int value_bytes, int layout,
                        double products, Number memory_limit, Number node_price) {
  const spmm::Workload workload{shape[0], shape[1],    shape[2],
                                nonzeros, value_bytes, static_cast<spmm::Layout>(layout),
                                products};
  const plan::MultiplyPlan found = [&] {
    const nb::gil_scoped_release released;
    return plan::multiply(workload, profile, {memory_limit, node_price});
  }();
  nb::list choices;
  for (const plan::MultiplyChoice& choice : found.choices) {
    const spmm::Prediction& one = choice.prediction;
    choices.append(nb::make_tuple(to_string(one.algorithm), one.replication, one.seconds, one.flops,
                                  one.messages, one.bytes, one.memory, choice.communication_seconds,
                                  to_string(choice.bottleneck), choice.fits,
                                  choice.products_per_dollar));
  }
  return nb::make_tuple(choices, found.recommended, found.memory_limit);
}

}  // namespace

void bind_plan(nb::module_& module) {
  using namespace nb::literals;
  module.attr("BANDWIDTH_FACTORS") = nb::tuple(nb::cast(plan::kBandwidthFactors));
  module.def("plan_training", plan_training, "profile"_a, nb::kw_only(), "model_bytes"_a,
             "compute_seconds"_a, "update_seconds"_a, "backward_share"_a, "tensors"_a, "delay"_a,
             "delay_probability"_a.none(), "compute_samples"_a, "bfloat16"_a, "bucket_bytes"_a,
             "replicate"_a, "sum_only"_a, "servers"_a.none(), "backups"_a.none(),
             "node_price"_a.none(), "server_price"_a.none(), "slack"_a);
  module.def("plan_multiply", plan_multiply, "profile"_a, "shape"_a, "nonzeros"_a.none(),
             "value_bytes"_a, "layout"_a, "products"_a, "memory_limit"_a.none(),
             "node_price"_a.none());
}

}  // namespace longgrain::bindings
