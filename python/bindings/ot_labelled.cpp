#include "ot/labelled/solve_labelled.hpp"
#include "ot_arguments.hpp"

namespace longgrain::bindings {
namespace {

using Labels = std::tuple<InputVector<std::int64_t>, InputVector<std::int64_t>, std::int64_t>;

nb::tuple solve_labelled(const InputMatrix<double>& x, const InputMatrix<double>& y,
                         std::string_view metric, const Labels& labels, const Weights& a,
                         const Weights& b, const Objective& objective, double weight_precision,
                         std::string_view method, const std::optional<WarmStart>& warm_start,
                         const Controls& controls) {
  return run(to_options(objective, weight_precision, method, controls), warm_start,
             [&](const ot::Options& options) {
               const auto& [rows, columns, open_classes] = labels;
               return ot::solve_labelled(
                   ot::read_clouds(as_view(x), as_view(y), ot::parse_metric(metric)),
                   {as_vector(rows), as_vector(columns), open_classes}, weights(a), weights(b),
                   options);
             });
}

}  // namespace

void bind_ot_labelled(nb::module_& module) {
  using namespace nb::literals;
  module.def("ot_solve_labelled", solve_labelled, "x"_a, "y"_a, "metric"_a, "labels"_a,
             "a"_a.none(), "b"_a.none(), "objective"_a, "weight_precision"_a, "method"_a,
             "warm_start"_a.none(), "controls"_a);
}

}  // namespace longgrain::bindings
