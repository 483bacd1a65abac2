#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "bindings.hpp"
#include "longgrain/ot/entropic_plan.hpp"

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

// Calls `read` without the GIL, and shapes what it returns.
template <class Read>
nb::object as_matrix(std::size_t rows, std::size_t columns, const Read& read) {
  Floats entries;
  {
    const nb::gil_scoped_release released;
    entries = read();
  }
  return nb::cast(to_numpy(std::move(entries))).attr("reshape")(rows, columns);
}

template <class T>
void bind_readers(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "ot_entropic_dense",
      [](const EntropicPlan& plan, const InputMatrix<T>& cost, const Controls& controls) {
        return as_matrix(cost.shape(0), cost.shape(1),
                         [&] { return ot::dense_plan(plan, as_view(cost), controls); });
      },
      "plan"_a, "cost"_a.noconvert(), "controls"_a);
  module.def(
      "ot_entropic_map",
      [](const EntropicPlan& plan, const InputMatrix<T>& cost, const InputMatrix<double>& targets,
         const Controls& controls) {
        return as_matrix(cost.shape(0), targets.shape(1), [&] {
          return ot::barycentric_map(plan, as_view(cost), as_view(targets), controls);
        });
      },
      "plan"_a, "cost"_a.noconvert(), "targets"_a, "controls"_a);
}

}  // namespace

void bind_ot_entropic(nb::module_& module) {
  nb::class_<EntropicPlan>(module, "EntropicPlan")
      .def("__getstate__", get_state)
      .def("__setstate__", set_state);
  bind_readers<double>(module);
  bind_readers<float>(module);
}

}  // namespace longgrain::bindings
