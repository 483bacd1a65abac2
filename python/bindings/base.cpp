#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <optional>

#include "base/blas.hpp"
#include "base/isa.hpp"
#include "base/resources.hpp"
#include "bindings.hpp"
#include "longgrain/base/controls.hpp"

namespace longgrain::bindings {
namespace {

// `progress` is borrowed, since the solver copies its controls while it does not hold the GIL.
Controls make_controls(std::optional<int> threads, std::optional<double> tol,
                       std::optional<std::int64_t> max_iter, std::optional<double> time_limit,
                       nb::handle progress, bool handles_signals) {
  Controls controls{threads, tol, max_iter, time_limit, {}, {}};
  if (handles_signals) controls.cancelled = raise_pending_signal;
  if (!progress.is_none()) {
    controls.progress = [progress](const Progress& report) {
      const nb::gil_scoped_acquire gil;
      progress(report.stage, report.iterations, report.seconds, report.relative_gap);
    };
  }
  return controls;
}

// A process has one SciPy, so the first loan stands.
void lend_capsules(const nb::capsule& sgemm, const nb::capsule& dgemm, bool wide_integers) {
  static const Blas lent{reinterpret_cast<Blas::Routine>(sgemm.data()),
                         reinterpret_cast<Blas::Routine>(dgemm.data()), wide_integers};
  lend_blas(lent);
}

}  // namespace

void bind_base(nb::module_& module) {
  using namespace nb::literals;
  const nb::class_<Controls> controls(module, "Controls");
  module.def("make_controls", make_controls, "threads"_a.none(), "tol"_a.none(),
             "max_iter"_a.none(), "time_limit"_a.none(), "progress"_a.none(), "handles_signals"_a,
             nb::keep_alive<0, 5>());
  module.def("require_memory", require_memory, "size"_a, "what"_a, "way_out"_a, "sharers"_a = 1);
  module.def("lend_blas", lend_capsules, "sgemm"_a, "dgemm"_a, "wide_integers"_a);
  module.attr("FEWEST_BLAS_DIMENSIONS") = kFewestBlasDimensions;
  module.def("available_cores", available_cores);
  module.def("instruction_set", [] { return to_string(select_isa()); });
}

}  // namespace longgrain::bindings
