#include <nanobind/stl/string_view.h>

#include "longgrain/sgd/factorization.hpp"
#include "sgd_report.hpp"

namespace longgrain::bindings {
namespace {

using Numbers = InputVector<std::int32_t>;
using Floats = InputVector<float>;

// The fields of sgd::FactorView, in order.
using ModelArrays = std::tuple<int, double, double, double, Floats, Floats, Floats, Floats>;

// The rank, the two penalties, the validation fraction and the patience.
using Settings = std::tuple<int, double, double, std::optional<double>, int>;

sgd::FactorView as_model(const ModelArrays& arrays) {
  const auto& [rank, mean, lowest, highest, user_biases, item_biases, users, items] = arrays;
  return {
      rank,           mean,          lowest, highest, as_span(user_biases), as_span(item_biases),
      as_span(users), as_span(items)};
}

nb::tuple factorize(std::int32_t users, std::int32_t items, const Numbers& user,
                    const Numbers& item, const InputVector<double>& value, const Settings& settings,
                    const EngineOptions& engine, const Controls& controls) {
  sgd::FactorOptions options;
  set_options(options, engine, controls);
  std::tie(options.rank, options.penalty, options.bias_penalty, options.validation_fraction,
           options.patience) = settings;
  sgd::FactorResult result = without_gil([&] {
    return sgd::factorize({users, items, as_span(user), as_span(item), as_span(value)}, options);
  });
  sgd::FactorModel& model = result.model;
  return nb::make_tuple(
      nb::make_tuple(model.rank, model.mean, model.lowest, model.highest,
                     to_numpy(std::move(model.user_biases)), to_numpy(std::move(model.item_biases)),
                     to_numpy(std::move(model.user_factors)),
                     to_numpy(std::move(model.item_factors))),
      to_numpy(std::move(result.rated.start)), to_numpy(std::move(result.rated.item)),
      result.held_out, result.training_rmse, report_tuple(result));
}

auto predict(const ModelArrays& model, const Numbers& users, const Numbers& items,
             const Controls& controls) {
  return to_numpy(without_gil(
      [&] { return sgd::predict(as_model(model), as_span(users), as_span(items), controls); }));
}

nb::tuple recommend(const ModelArrays& model, const InputVector<std::int64_t>& rated_start,
                    const Numbers& rated_item, const Numbers& users, std::int64_t count,
                    const Controls& controls) {
  sgd::Recommendations found = without_gil([&] {
    return sgd::recommend(as_model(model), {as_span(rated_start), as_span(rated_item)},
                          as_span(users), count, controls);
  });
  return nb::make_tuple(found.width, to_numpy(std::move(found.items)),
                        to_numpy(std::move(found.ratings)));
}

}  // namespace

void bind_sgd_factor(nb::module_& module) {
  module.def("factorize", factorize);
  module.def("factor_predict", predict);
  module.def("factor_recommend", recommend);
}

}  // namespace longgrain::bindings
