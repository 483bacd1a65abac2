#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "longgrain/sgd/cut.hpp"
#include "sgd_report.hpp"
#include "sparse_arrays.hpp"

namespace longgrain::bindings {
namespace {

nb::tuple graph_cut(const SparseArrays& graph, const std::vector<InputVector<std::int64_t>>& sets,
                    std::int64_t epochs, const EngineOptions& engine, const Controls& controls) {
  sgd::CutOptions options;
  set_options(options, engine, controls);
  options.epochs = epochs;
  std::vector<std::vector<std::int64_t>> terminals;
  terminals.reserve(sets.size());
  for (const auto& set : sets) terminals.push_back(as_vector(set));
  const AnySparseView view = as_any_sparse_view(graph);
  sgd::Cut cut;
  {
    const nb::gil_scoped_release released;
    cut = sgd::graph_cut(view, terminals, options);
  }
  std::vector<std::int32_t> ends;
  for (const auto& edge : cut.edges) ends.insert(ends.end(), edge.begin(), edge.end());
  return nb::make_tuple(to_numpy(std::move(cut.labels)), to_numpy(std::move(ends)), cut.lower_bound,
                        cut.sgd_value, report_tuple(cut.report));
}

}  // namespace

void bind_sgd_cut(nb::module_& module) {
  using namespace nb::literals;
  module.def("graph_cut", graph_cut, "graph"_a, "terminals"_a, "epochs"_a, "engine"_a,
             "controls"_a);
}

}  // namespace longgrain::bindings
