// The cost scale is the size of the differences that decide a plan: how much worse a node's next
// few partners are than its best. Every step size and radius is a multiple of it, which is why the
// solvers need no tuning and do not care about the units, the offset or the largest entry of C.
#pragma once

#include <optional>
#include <span>

#include "ot/problem.hpp"

namespace longgrain::ot {

// Far above the subnormal numbers, and far below any real difference.
constexpr double kSmallestScale = 1e-280;

// The scale among `arcs`, given the c-transform of v. Empty if they are all ties.
std::optional<double> measure_scale(std::span<const Arc> arcs, std::span<const double> v,
                                    std::span<const double> row_transform);

// The scale from a few rows of C, before there is a working set.
double probe_scale(const Problem& problem, const Potentials& potentials, Context& context);

// Whether those rows show no scale but among partners that are far from their best.
bool best_partners_tie(const Problem& problem, const Potentials& potentials, Context& context);

}  // namespace longgrain::ot
