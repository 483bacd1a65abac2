// Optimal transport with the rows of the cost matrix spread over the ranks of a job.
#pragma once

#include <span>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/ot/solve.hpp"

namespace longgrain::ot {

/// Collective. Each rank gives its own consecutive rows of the cost, which may be none. All else
/// describes the whole problem and must be alike on all ranks, and all get the whole result. Only
/// rank 0 reports progress, and its `cancelled` stops them all.
///
/// It throws as `solve` does, on all ranks. It refuses a GPU, Entropic, and Method::kDrotDense with
/// `mass` or any regulariser but WeightedL1.
[[nodiscard]] Result solve_sharded(comm::Communicator& communicator, MatrixView<double> rows,
                                   std::span<const double> a = {}, std::span<const double> b = {},
                                   const Options& options = {});
[[nodiscard]] Result solve_sharded(comm::Communicator& communicator, MatrixView<float> rows,
                                   std::span<const double> a = {}, std::span<const double> b = {},
                                   const Options& options = {});

}  // namespace longgrain::ot
