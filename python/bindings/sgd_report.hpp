#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "bindings.hpp"
#include "longgrain/sgd/engine.hpp"

namespace longgrain::bindings {

// The schedule, the seed, the step and its decay.
using EngineOptions = std::tuple<std::string_view, std::uint64_t, std::optional<double>, double>;

inline void set_options(sgd::Options& options, const EngineOptions& engine,
                        const Controls& controls) {
  const auto& [schedule, seed, step, decay] = engine;
  options = {controls, sgd::parse_schedule(schedule), seed, step, decay};
}

inline nb::tuple report_tuple(const sgd::Report& report) {
  nb::list history;
  for (const sgd::Checkpoint& point : report.history) {
    history.append(nb::make_tuple(point.epoch, point.seconds, point.objective));
  }
  const sgd::Conflicts& conflicts = report.conflicts;
  return nb::make_tuple(
      summary_tuple(report.summary), report.objective, report.step,
      nb::make_tuple(conflicts.largest_term, conflicts.variable_share, conflicts.overlap_share),
      nb::make_tuple(report.staleness.mean, report.staleness.most), history);
}

}  // namespace longgrain::bindings
