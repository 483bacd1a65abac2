#pragma once

#include <memory>

#include "ot/cuda/panels.hpp"
#include "ot/cuda/point_sets.hpp"

namespace longgrain::ot::cuda {

// Counts of entries.
struct PanelLimits {
  Index whole;  // A matrix up to this size is formed once, and kept.
  Index panel;  // The most that one launch forms, unless a single row has more.
};

// Modest shares of the free memory, and launches short enough to let Ctrl-C in.
PanelLimits panel_limits(Index dimensions, const device::Stream& stream);

// The distances from the first of two sets to the second. A matrix that is too large to keep is
// formed again in each pass, so that memory grows with the number of points.
std::unique_ptr<Panels<double>> distance_panels(PointSets pair, Norm norm, PanelLimits limits,
                                                device::Stream& stream, Context& context);

}  // namespace longgrain::ot::cuda
