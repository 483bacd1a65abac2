// The arguments and the result that all of the transport solvers share.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <optional>
#include <tuple>

#include "bindings.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::bindings {

using Weights = std::optional<InputVector<double>>;
using PlanArrays =
    std::tuple<InputVector<std::int64_t>, InputVector<std::int64_t>, InputVector<double>>;
using WarmStart =
    std::tuple<InputVector<double>, InputVector<double>, double, std::optional<PlanArrays>>;

// The kind, the weight, the labels and the matrix of one term.
using Term = std::tuple<std::string, double, std::optional<InputVector<std::int64_t>>,
                        std::optional<InputMatrix<double>>>;
using Objective =
    std::tuple<std::vector<Term>, std::optional<double>, std::optional<std::tuple<double, double>>>;

std::vector<ot::Regulariser> to_regularisers(const std::vector<Term>& terms);
ot::Options to_options(const Objective& objective, double weight_precision, std::string_view method,
                       const Controls& controls);
std::span<const double> weights(const Weights& side);
ot::Plan to_plan(const PlanArrays& arrays, std::size_t columns);
nb::tuple to_python(ot::Result result);
nb::list to_python(std::vector<ot::Result> results);

// Calls the solver without the GIL.
nb::tuple run(ot::Options options, const std::optional<WarmStart>& warm_start,
              const std::function<ot::Result(const ot::Options&)>& solver);

}  // namespace longgrain::bindings
