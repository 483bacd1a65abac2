#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "longgrain/io/matrix_market.hpp"
#include "longgrain/io/svmlight.hpp"

namespace longgrain::bindings {
namespace {

// `source` is a longgrain.io._source.Source, and is borrowed.
io::Source as_source(nb::handle source) {
  return {nb::cast<std::string>(source.attr("name")),
          [source](std::span<char> target) {
            const nb::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
            const nb::object view =
                nb::steal(PyMemoryView_FromMemory(target.data(), std::ssize(target), PyBUF_WRITE));
            if (!view.is_valid()) throw nb::python_error();
            return nb::cast<std::size_t>(source.attr("read")(view));
          },
          [source] {
            const nb::gil_scoped_acquire gil;
            return nb::cast<std::int64_t>(source.attr("size"));
          }};
}

nb::tuple to_arrays(io::SparseRows rows) {
  return std::visit(
      [](auto& matrix) {
        return nb::make_tuple(to_numpy(std::move(matrix.row_start)),
                              to_numpy(std::move(matrix.column)), to_numpy(std::move(matrix.value)),
                              matrix.columns);
      },
      rows);
}

nb::list read_svmlight(const nb::list& files, std::optional<std::int64_t> features,
                       std::optional<bool> zero_based, const Controls& controls) {
  std::vector<io::Source> sources;
  for (const nb::handle file : files) sources.push_back(as_source(file));
  std::vector<io::SvmlightData> read;
  {
    const nb::gil_scoped_release released;
    read = io::read_svmlight(sources, {controls, features, zero_based});
  }
  nb::list results;
  for (io::SvmlightData& data : read) {
    results.append(nb::make_tuple(to_arrays(std::move(data.features)),
                                  to_numpy(std::move(data.labels)),
                                  to_numpy(std::move(data.query_ids)), data.zero_based,
                                  data.ignored_entries, data.ignored_features));
  }
  return results;
}

nb::tuple read_matrix_market(nb::handle file, const Controls& controls) {
  const io::Source source = as_source(file);
  io::MarketMatrix matrix;
  {
    const nb::gil_scoped_release released;
    matrix = io::read_matrix_market(source, controls);
  }
  if (auto* dense = std::get_if<io::DenseRows>(&matrix)) {
    return nb::make_tuple(
        nb::none(), nb::make_tuple(to_numpy(std::move(dense->value)), dense->rows, dense->columns));
  }
  return nb::make_tuple(to_arrays(std::get<io::SparseRows>(std::move(matrix))), nb::none());
}

}  // namespace

void bind_io(nb::module_& module) {
  using namespace nb::literals;
  module.def("read_svmlight", read_svmlight, "files"_a, "features"_a.none(), "zero_based"_a.none(),
             "controls"_a);
  module.def("read_matrix_market", read_matrix_market, "file"_a, "controls"_a);
}

}  // namespace longgrain::bindings
