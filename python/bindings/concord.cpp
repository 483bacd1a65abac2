#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "longgrain/concord/select.hpp"
#include "sparse_arrays.hpp"

namespace longgrain::bindings {
namespace {

using concord::Data;
using concord::Options;
using Indices = InputVector<std::int64_t>;

// The data and the options of a call. It keeps their arrays alive.
struct Setting {
  using Matrix = std::variant<InputMatrix<double>, InputMatrix<float>, SparseArrays>;

  Setting(Matrix given, bool is_covariance, std::optional<std::int64_t> samples, double l2,
          std::optional<InputMatrix<double>> given_weights, bool standardize, bool isolate_constant,
          concord::Form form, std::vector<std::string> names, const Controls& controls,
          comm::Communicator* communicator, bool sharded)
      : matrix(std::move(given)),
        weights(std::move(given_weights)),
        options{l2,       {},           standardize, isolate_constant, form, std::move(names),
                controls, communicator, sharded} {
    if (weights) options.weights = as_view(*weights);
    if (is_covariance) {
      data = concord::Covariance{as_view(std::get<InputMatrix<double>>(matrix)), samples};
    } else if (const auto* doubles = std::get_if<InputMatrix<double>>(&matrix)) {
      data = as_view(*doubles);
    } else if (const auto* floats = std::get_if<InputMatrix<float>>(&matrix)) {
      data = as_view(*floats);
    } else {
      data = as_any_sparse_view(std::get<SparseArrays>(matrix));
    }
  }

  Matrix matrix;
  std::optional<InputMatrix<double>> weights;
  Options options;
  Data data;
};

nb::tuple to_tuple(concord::Result result) {
  const auto precision = to_numpy(result.precision().value);
  const auto partial_correlation = to_numpy(result.partial_correlation().value);
  auto& [omega, l1, objective, residual, units, summary] = result;
  return nb::make_tuple(
      nb::make_tuple(to_numpy(std::move(omega.column)), to_numpy(std::move(omega.row_start))),
      nb::make_tuple(to_numpy(std::move(omega.value)), precision, partial_correlation),
      nb::make_tuple(to_numpy(std::move(units.means)), to_numpy(std::move(units.scales)),
                     to_numpy(std::move(units.isolated))),
      l1, objective, residual, summary_tuple(summary));
}

nb::tuple solve(const Setting& setting, double l1, const std::optional<SparseArrays>& warm_start) {
  std::optional<concord::GraphView> start;
  if (warm_start) start = as_sparse_view<double, std::int32_t>(*warm_start);
  return to_tuple(
      without_gil([&] { return concord::solve(setting.data, l1, setting.options, start); }));
}

template <class Penalties>
nb::list path(const Setting& setting, const Penalties& penalties) {
  nb::list tuples;
  for (auto& result :
       without_gil([&] { return concord::path(setting.data, penalties, setting.options); })) {
    tuples.append(to_tuple(std::move(result)));
  }
  return tuples;
}

nb::list ladder(const Setting& setting, int count, double last_ratio) {
  return path(setting, concord::Ladder{count, last_ratio});
}

nb::tuple choose(const Setting& setting, const concord::Criterion& criterion) {
  auto [result, trials] =
      without_gil([&] { return concord::select(setting.data, criterion, setting.options); });
  nb::list rows;
  for (const auto& [l1, edges, value] : trials) rows.append(nb::make_tuple(l1, edges, value));
  return nb::make_tuple(to_tuple(std::move(result)), rows);
}

nb::tuple by_bic(const Setting& setting, double gamma, std::vector<double> penalties) {
  return choose(setting, concord::ExtendedBic{gamma, std::move(penalties)});
}

nb::tuple by_splits(const Setting& setting, const std::vector<std::tuple<Indices, Indices>>& splits,
                    std::vector<double> penalties) {
  concord::CrossValidation criterion{{}, std::move(penalties)};
  for (const auto& [train, test] : splits) {
    criterion.splits.push_back({as_vector(train), as_vector(test)});
  }
  return choose(setting, std::move(criterion));
}

nb::tuple by_edges(const Setting& setting, std::int64_t edges) {
  return choose(setting, concord::EdgeCount{edges});
}

double score(const Setting& setting, const SparseArrays& omega, const InputVector<double>& means,
             const InputVector<double>& scales, const Indices& isolated) {
  const concord::Units units{as_vector(means), as_vector(scales), as_vector(isolated)};
  const auto graph = as_sparse_view<double, std::int32_t>(omega);
  return without_gil([&] { return concord::score(graph, units, setting.data, setting.options); });
}

}  // namespace

void bind_concord(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<concord::Form>(module, "ConcordForm")
      .value("auto", concord::Form::kAuto)
      .value("cov", concord::Form::kCov)
      .value("obs", concord::Form::kObs);
  nb::class_<Setting>(module, "ConcordSetting")
      .def(nb::init<Setting::Matrix, bool, std::optional<std::int64_t>, double,
                    std::optional<InputMatrix<double>>, bool, bool, concord::Form,
                    std::vector<std::string>, const Controls&, comm::Communicator*, bool>(),
           "matrix"_a.noconvert(), "is_covariance"_a, "samples"_a.none(), "l2"_a,
           "weights"_a.none(), "standardize"_a, "isolate_constant"_a, "form"_a, "names"_a,
           "controls"_a, "communicator"_a.none(), "sharded"_a, nb::keep_alive<1, 11>(),
           nb::keep_alive<1, 12>())
      .def("solve", solve, "l1"_a, "warm_start"_a.none())
      .def("path", path<std::vector<double>>, "penalties"_a)
      .def("ladder", ladder, "count"_a, "last_ratio"_a)
      .def("by_bic", by_bic, "gamma"_a, "penalties"_a)
      .def("by_splits", by_splits, "splits"_a, "penalties"_a)
      .def("by_edges", by_edges, "edges"_a)
      .def("score", score, "omega"_a, "means"_a, "scales"_a, "isolated"_a);
}

}  // namespace longgrain::bindings
