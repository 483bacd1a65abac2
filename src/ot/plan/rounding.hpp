#pragma once

#include <span>
#include <vector>

#include "ot/problem.hpp"

namespace longgrain::ot {

// Turns approximate flows into a plan that meets the marginals exactly and stays sparse. The flows
// are scaled down to fit, and the rest of the mass goes by augmenting paths: over the arcs in use
// if it can, then over the idle ones, then over any allowed pair. Throws Blocked if no plan exists.
std::vector<Shipment> round_to_plan(const Problem& problem, std::span<const Arc> arcs,
                                    const Potentials& potentials, double cost_scale,
                                    Context& context);

// The same, but empty if the mass finds no place within a few passes over the costs.
std::vector<Shipment> try_rounding(const Problem& problem, std::span<const Arc> arcs,
                                   const Potentials& potentials, double cost_scale,
                                   Context& context);

// The inverse, for a plan that is still incomplete.
std::vector<Arc> as_arcs(const Problem& problem, std::span<const Shipment> plan);

// A dearer plan in linear time: what the flows leave over is shipped in order. Empty if that would
// take a forbidden pair.
std::vector<Shipment> round_quickly(const Problem& problem, std::span<const Arc> arcs,
                                    const Potentials& potentials, double cost_scale,
                                    Context& context);

}  // namespace longgrain::ot
