#pragma once

#include <span>
#include <vector>

#include "longgrain/base/matrix_view.hpp"
#include "ot/cost/clustering.hpp"

namespace longgrain::ot {

// Describes each row that has mass by its costs to a few landmark columns. If the matrix came from
// points, this recovers their geometry without knowing them.
template <class T>
std::vector<Sketch> sketch_rows(MatrixView<T> matrix, std::span<const double> row_masses,
                                std::span<const double> column_masses);

}  // namespace longgrain::ot
