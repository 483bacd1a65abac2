#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// A matrix that is a round trip away, on a device or on other ranks.
struct DistantMatrix {
  using Nodes = std::span<const Node>;

  std::span<const double> row_offsets;
  // In row-major order, with no offset taken out.
  std::function<std::vector<double>(Nodes rows, Nodes columns)> entries;
  // The same entries as a cost source, which stays where the matrix is.
  std::function<std::unique_ptr<CostSource>(Nodes rows, Nodes columns, std::vector<double> offsets)>
      subset;
};

// CostSource::coarsen, from a few whole rows and columns.
CoarseProblem coarsen_distant(const DistantMatrix& matrix, std::span<const double> a,
                              std::span<const double> b, Index rows, Index columns,
                              Context& context);

}  // namespace longgrain::ot
