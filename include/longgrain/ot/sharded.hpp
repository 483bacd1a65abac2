// Optimal transport with the rows of the cost matrix spread over the ranks of a job.
#pragma once

#include <span>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

/// Solves transport on a cost matrix whose rows are spread over the ranks. It is collective. Each
/// rank gives its own consecutive rows, which may be none, with all the columns. All else describes
/// the whole problem and must be alike on all ranks, and all get the whole result.
///
/// Only rank 0 reports progress, and its `cancelled` stops them all. The solve may outlast the
/// communicator's timeout, but no rank's single pass over its rows may.
///
/// It throws as `solve` does, on all ranks. It refuses a GPU, Entropic, and Method::kDrotDense with
/// `mass` or any regulariser but WeightedL1.
[[nodiscard]] Result solve_sharded(comm::Communicator& communicator, MatrixView<double> rows,
                                   std::span<const double> a = {}, std::span<const double> b = {},
                                   const Options& options = {});
/// The same for float32 costs.
[[nodiscard]] Result solve_sharded(comm::Communicator& communicator, MatrixView<float> rows,
                                   std::span<const double> a = {}, std::span<const double> b = {},
                                   const Options& options = {});

}  // namespace longgrain::ot
