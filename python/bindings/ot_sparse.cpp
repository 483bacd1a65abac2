#include "longgrain/ot/points.hpp"
#include "longgrain/ot/sparse.hpp"
#include "ot/entropic/plan_reader.hpp"
#include "ot_arguments.hpp"

namespace longgrain::bindings {
namespace {

nb::tuple solve_sparse(const PlanArrays& entries, std::tuple<std::int64_t, std::int64_t> shape,
                       const Weights& a, const Weights& b, const Objective& objective,
                       double weight_precision, std::string_view method,
                       const std::optional<WarmStart>& warm_start, const Controls& controls) {
  const auto& [row_start, column, cost] = entries;
  const ot::SparseCostView view{std::get<0>(shape), std::get<1>(shape), as_span(row_start),
                                as_span(column), as_span(cost)};
  return run(
      to_options(objective, weight_precision, method, controls), warm_start,
      [&](const ot::Options& options) { return ot::solve(view, weights(a), weights(b), options); });
}

// A run of the rows of an entropic plan between points, for a caller that streams it to a file.
auto entropic_rows(
    const ot::EntropicPlan& plan,
    const std::tuple<InputMatrix<double>, InputMatrix<double>, std::string_view>& points,
    std::tuple<Index, Index> run, const Controls& controls) {
  std::vector<double> entries;
  {
    const nb::gil_scoped_release released;
    const auto& [x, y, metric] = points;
    const Range rows{std::get<0>(run), std::get<1>(run)};
    Context context(controls);
    const ot::CloudPair clouds = ot::read_clouds(as_view(x), as_view(y), ot::parse_metric(metric));
    ot::entropic::PlanReader reader(plan, clouds, context);
    if (rows.begin < 0 || rows.size() < 0 || rows.end > reader.passes().rows()) {
      throw std::invalid_argument("the plan has no such rows");
    }
    const Index n = reader.passes().columns();
    entries.resize(rows.size() * n);
    for (Index i = rows.begin; i < rows.end; ++i) {
      context.monitor.poll();
      reader.write_shares(reader.passes().read(i, 0), &entries[(i - rows.begin) * n]);
    }
    for (double& entry : entries) entry *= plan.mass;
  }
  return to_numpy(std::move(entries));
}

}  // namespace

void bind_ot_sparse(nb::module_& module) {
  using namespace nb::literals;
  module.def("ot_solve_sparse", solve_sparse, "entries"_a, "shape"_a, "a"_a.none(), "b"_a.none(),
             "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(), "controls"_a);
  module.def("ot_entropic_rows", entropic_rows, "plan"_a, "points"_a, "rows"_a, "controls"_a);
}

}  // namespace longgrain::bindings
