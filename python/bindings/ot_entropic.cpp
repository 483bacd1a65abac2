#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string_view>
#include <tuple>

#include "bindings.hpp"
#include "longgrain/ot/entropic_plan.hpp"
#include "ot/entropic/derivatives.hpp"
#include "ot/entropic/group_lasso.hpp"
#include "ot/entropic/plan_gradients.hpp"
#include "ot/entropic/plan_reader.hpp"
#include "ot/entropic/task.hpp"

namespace longgrain::bindings {
namespace {

using ot::EntropicPlan;
using Floats = std::vector<double>;
using Entries = std::vector<std::tuple<std::int64_t, std::int64_t, double>>;
using State = std::tuple<double, double, Floats, Floats, Floats, Floats, Floats, Floats, Entries,
                         std::uint64_t>;

State get_state(const EntropicPlan& plan) {
  Entries extra;
  extra.reserve(plan.extra.size());
  for (const auto& [row, column, share] : plan.extra) extra.emplace_back(row, column, share);
  return {plan.eps,       plan.mass,         plan.u,          plan.v,
          plan.row_shift, plan.column_shift, plan.row_offset, plan.column_offset,
          extra,          plan.cost_checksum};
}

void set_state(EntropicPlan& plan, const State& state) {
  const auto& [eps, mass, u, v, row_shift, column_shift, row_offset, column_offset, extra,
               checksum] = state;
  new (&plan) EntropicPlan{eps,        mass,          u,  v,       row_shift, column_shift,
                           row_offset, column_offset, {}, checksum};
  for (const auto& [row, column, share] : extra) plan.extra.push_back({row, column, share});
}

nb::object as_matrix(Floats entries, std::size_t rows, std::size_t columns) {
  return nb::cast(to_numpy(std::move(entries))).attr("reshape")(rows, columns);
}

template <class T>
void bind_matrix_readers(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "ot_entropic_dense",
      [](const EntropicPlan& plan, const InputMatrix<T>& cost, const Controls& controls) {
        return as_matrix(without_gil([&] { return ot::dense_plan(plan, as_view(cost), controls); }),
                         cost.shape(0), cost.shape(1));
      },
      "plan"_a, "cost"_a.noconvert(), "controls"_a);
  module.def(
      "ot_entropic_map",
      [](const EntropicPlan& plan, const InputMatrix<T>& cost, const InputMatrix<double>& targets,
         const Controls& controls) {
        Floats mapped = without_gil(
            [&] { return ot::barycentric_map(plan, as_view(cost), as_view(targets), controls); });
        return as_matrix(std::move(mapped), cost.shape(0), targets.shape(1));
      },
      "plan"_a, "cost"_a.noconvert(), "targets"_a, "controls"_a);
  module.def(
      "ot_soft_minima",
      [](const InputMatrix<T>& cost, const InputVector<double>& potentials,
         const InputVector<double>& weights, double eps, const Controls& controls) {
        return to_numpy(without_gil([&] {
          Context context(controls);
          return ot::entropic::soft_minima(ot::entropic::rows_of(as_view(cost)),
                                           as_span(potentials), as_span(weights), eps, context);
        }));
      },
      "cost"_a.noconvert(), "potentials"_a, "weights"_a, "eps"_a, "controls"_a);
}

// x, y and the metric.
using Points = std::tuple<InputMatrix<double>, InputMatrix<double>, std::string_view>;

ot::CloudPair clouds_of(const Points& points) {
  const auto& [x, y, metric] = points;
  return ot::read_clouds(as_view(x), as_view(y), ot::parse_metric(metric));
}

nb::object dense_plan(const EntropicPlan& plan, const Points& points, const Controls& controls) {
  Floats entries = without_gil([&] {
    const auto& [x, y, metric] = points;
    return ot::dense_plan(plan, as_view(x), as_view(y), ot::parse_metric(metric), controls);
  });
  return as_matrix(std::move(entries), plan.u.size(), plan.v.size());
}

nb::object plan_rows(const EntropicPlan& plan, const Points& points, std::tuple<Index, Index> run,
                     const Controls& controls) {
  const Range rows{std::get<0>(run), std::get<1>(run)};
  Floats entries = without_gil([&] {
    Context context(controls);
    const ot::CloudPair clouds = clouds_of(points);
    return ot::entropic::PlanReader(plan, clouds, context).read_rows(rows, context.monitor);
  });
  return as_matrix(std::move(entries), rows.size(), plan.v.size());
}

nb::object barycentric_map(const EntropicPlan& plan, const Points& points,
                           const InputMatrix<double>& targets, const Controls& controls) {
  Floats mapped = without_gil([&] {
    const auto& [x, y, metric] = points;
    return ot::barycentric_map(plan, as_view(x), as_view(y), ot::parse_metric(metric),
                               as_view(targets), controls);
  });
  return as_matrix(std::move(mapped), plan.u.size(), targets.shape(1));
}

auto soft_minima(const Points& points, const InputVector<double>& potentials,
                 const InputVector<double>& weights, double eps, const Controls& controls) {
  return to_numpy(without_gil([&] {
    Context context(controls);
    const ot::CloudPair clouds = clouds_of(points);
    return ot::entropic::soft_minima(ot::entropic::rows_of(clouds, context.isa),
                                     as_span(potentials), as_span(weights), eps, context);
  }));
}

nb::tuple as_matrices(ot::entropic::PointGradients gradients, const Points& points) {
  const auto& [x, y, metric] = points;
  return nb::make_tuple(as_matrix(std::move(gradients.x), x.shape(0), x.shape(1)),
                        as_matrix(std::move(gradients.y), y.shape(0), y.shape(1)));
}

nb::tuple point_gradients(const EntropicPlan& plan, const Points& points,
                          const Controls& controls) {
  ot::entropic::PointGradients gradients = without_gil([&] {
    Context context(controls);
    return ot::entropic::point_gradients(plan, clouds_of(points), context);
  });
  return as_matrices(std::move(gradients), points);
}

// A side's weights, its potentials, the penalty on its marginal, and that marginal's coefficients.
using Side = std::tuple<InputVector<double>, InputVector<double>, double, InputVector<double>>;

nb::tuple plan_gradients(const EntropicPlan& plan, const Points& points, double cost,
                         const Side& rows, const Side& columns, const Controls& controls) {
  auto [in_points, log_a, log_b, converged] = without_gil([&] {
    const auto& [a, u, tau_a, by_row] = rows;
    const auto& [b, v, tau_b, by_column] = columns;
    const ot::CloudPair clouds = clouds_of(points);
    const ot::Result optimum{.u = as_vector(u), .v = as_vector(v)};
    ot::Options options;
    options.unbalanced = {tau_a, tau_b};
    options.warm_start = &optimum;
    const ot::Weights weights(as_span(a), clouds.x.size(), as_span(b), clouds.y.size());
    Context context(controls);
    return ot::entropic::plan_gradients({cost, as_span(by_row), as_span(by_column)}, plan,
                                        ot::entropic::read_task(weights, plan.eps, options).dual,
                                        clouds, context);
  });
  return nb::make_tuple(as_matrices(std::move(in_points), points), to_numpy(std::move(log_a)),
                        to_numpy(std::move(log_b)), converged);
}

nb::tuple group_lasso(const InputMatrix<double>& cost, const InputVector<double>& a,
                      const InputVector<double>& b, const InputVector<std::int64_t>& labels,
                      double eps, double weight, const Controls& controls) {
  ot::GroupedPlan found = without_gil([&] {
    return ot::solve_entropic_group_lasso(as_view(cost), as_span(a), as_span(b),
                                          {eps, weight, as_span(labels)}, controls);
  });
  return nb::make_tuple(as_matrix(std::move(found.plan), cost.shape(0), cost.shape(1)),
                        found.losses, found.gap, found.converged);
}

}  // namespace

void bind_ot_entropic(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<EntropicPlan>(module, "EntropicPlan")
      .def("__getstate__", get_state)
      .def("__setstate__", set_state);
  bind_matrix_readers<double>(module);
  bind_matrix_readers<float>(module);
  module.def("ot_entropic_dense", dense_plan, "plan"_a, "cost"_a, "controls"_a);
  module.def("ot_entropic_rows", plan_rows, "plan"_a, "points"_a, "rows"_a, "controls"_a);
  module.def("ot_entropic_map", barycentric_map, "plan"_a, "cost"_a, "targets"_a, "controls"_a);
  module.def("ot_soft_minima", soft_minima, "cost"_a, "potentials"_a, "weights"_a, "eps"_a,
             "controls"_a);
  module.def("ot_entropic_group_lasso", group_lasso, "cost"_a, "a"_a, "b"_a, "labels"_a, "eps"_a,
             "weight"_a, "controls"_a);
  module.def("ot_entropic_gradients", point_gradients, "plan"_a, "cost"_a, "controls"_a);
  module.def("ot_entropic_plan_gradients", plan_gradients, "plan"_a, "points"_a, "cost"_a, "rows"_a,
             "columns"_a, "controls"_a);
}

}  // namespace longgrain::bindings
