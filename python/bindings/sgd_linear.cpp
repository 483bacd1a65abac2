#include <nanobind/stl/variant.h>

#include <array>
#include <variant>

#include "longgrain/sgd/linear.hpp"
#include "sgd_report.hpp"
#include "sparse_arrays.hpp"

namespace longgrain::bindings {
namespace {

using Numbers = InputVector<double>;
using SampleArrays = std::variant<SparseArrays, InputMatrix<double>, InputMatrix<float>>;
using ModelArrays = std::tuple<Numbers, Numbers>;
// The loss, l2, l1, the intercept, its scaling and the number of classes.
using Objective = std::tuple<std::string_view, double, double, std::string_view, double, int>;

// The names are in the order of the enumeration.
template <class Enum, std::size_t Count>
Enum parse(const char* what, std::string_view name,
           const std::array<std::string_view, Count>& names) {
  std::string known;
  for (std::size_t at = 0; at < Count; ++at) {
    if (names[at] == name) return static_cast<Enum>(at);
    known += concat(at == 0 ? "'" : ", '", names[at], "'");
  }
  reject(what, " is '", name, "', but must be one of ", known);
}

sgd::Samples to_samples(const SampleArrays& x) {
  if (const auto* dense = std::get_if<InputMatrix<double>>(&x)) return as_view(*dense);
  if (const auto* dense = std::get_if<InputMatrix<float>>(&x)) return as_view(*dense);
  return std::visit([](const auto& view) { return sgd::Samples(view); },
                    as_any_sparse_view(std::get<SparseArrays>(x)));
}

sgd::LinearModel to_model(const ModelArrays& arrays) {
  return {as_vector(std::get<0>(arrays)), as_vector(std::get<1>(arrays))};
}

sgd::LinearOptions to_options(const std::optional<Numbers>& weights, const Objective& objective,
                              const EngineOptions& engine, const Controls& controls) {
  const auto& [loss, l2, l1, intercept, intercept_scaling, classes] = objective;
  sgd::LinearOptions options;
  set_options(options, engine, controls);
  options.loss = parse<sgd::Loss, 5>(
      "loss", loss, {"logistic", "hinge", "squared_hinge", "squared", "multinomial"});
  options.classes = classes;
  options.l2 = l2;
  options.l1 = l1;
  options.intercept =
      parse<sgd::Intercept, 3>("intercept", intercept, {"none", "free", "penalised"});
  options.intercept_scaling = intercept_scaling;
  if (weights) options.sample_weights = as_span(*weights);
  return options;
}

nb::tuple fit(const SampleArrays& x, const Numbers& y, const std::optional<Numbers>& weights,
              const Objective& objective, std::string_view solver,
              const std::optional<ModelArrays>& warm_start, const EngineOptions& engine,
              const Controls& controls) {
  sgd::LinearOptions options = to_options(weights, objective, engine, controls);
  options.solver = parse<sgd::Solver, 4>("solver", solver, {"auto", "hogwild", "dual", "saga"});
  const sgd::LinearModel earlier = warm_start ? to_model(*warm_start) : sgd::LinearModel();
  if (warm_start) options.warm_start = &earlier;
  sgd::LinearResult result;
  {
    const nb::gil_scoped_release released;
    result = sgd::fit(to_samples(x), as_span(y), options);
  }
  return nb::make_tuple(to_numpy(std::move(result.model.weights)),
                        to_numpy(std::move(result.model.intercepts)), result.gap, result.residual,
                        result.stalled, report_tuple(result));
}

nb::tuple fit_batch(const SampleArrays& x, const Numbers& y, const std::optional<Numbers>& weights,
                    const Objective& objective, const ModelArrays& model,
                    const Numbers& feature_sums, double weight_seen, const EngineOptions& engine,
                    const Controls& controls) {
  const sgd::LinearOptions options = to_options(weights, objective, engine, controls);
  sgd::OnlineModel online{to_model(model), as_vector(feature_sums), weight_seen};
  sgd::Report report;
  {
    const nb::gil_scoped_release released;
    report = sgd::fit_batch(to_samples(x), as_span(y), online, options);
  }
  return nb::make_tuple(
      to_numpy(std::move(online.model.weights)), to_numpy(std::move(online.model.intercepts)),
      to_numpy(std::move(online.feature_sums)), online.weight_seen, report_tuple(report));
}

}  // namespace

void bind_sgd_linear(nb::module_& module) {
  using namespace nb::literals;
  const nb::exception<sgd::Diverged> diverged(module, "Diverged", PyExc_ArithmeticError);
  diverged.doc() = "SGD's steps made the objective grow or overflow, and may not be made smaller.";
  const nb::exception<sgd::RepeatedEntry> repeated(module, "RepeatedEntry", PyExc_ValueError);
  module.def("sgd_fit", fit, "x"_a.noconvert(), "y"_a, "weights"_a.none(), "objective"_a,
             "solver"_a, "warm_start"_a.none(), "engine"_a, "controls"_a);
  module.def("sgd_fit_batch", fit_batch, "x"_a.noconvert(), "y"_a, "weights"_a.none(),
             "objective"_a, "model"_a, "feature_sums"_a, "weight_seen"_a, "engine"_a, "controls"_a);
}

}  // namespace longgrain::bindings
