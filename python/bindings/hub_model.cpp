#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "longgrain/hub/model.hpp"

namespace longgrain::bindings {
namespace {

std::pair<double, double> predict(const machine::Network& network, int workers, double model_bytes,
                                  bool sum_only, bool replicate, bool rounded) {
  const hub::JobOptions job{.workers = workers,
                            .servers = network.ranks() - workers,
                            .wire = rounded ? hub::Wire::kBfloat16 : hub::Wire::kExact,
                            .replicate = replicate};
  const hub::Prediction prediction =
      hub::predict({.model_bytes = model_bytes, .sum_only = sum_only}, job, {.network = network});
  return {prediction.step_seconds, prediction.all_reduce_seconds};
}

}  // namespace

void bind_hub_model(nb::module_& module) {
  using namespace nb::literals;
  module.def("predict_hub", predict, "network"_a, nb::kw_only(), "workers"_a, "model_bytes"_a,
             "sum_only"_a, "replicate"_a, "rounded"_a);
}

}  // namespace longgrain::bindings
