// Compares the ways to form a sparse x dense product on a cluster.
#pragma once

#include <optional>
#include <vector>

#include "longgrain/machine/profile.hpp"
#include "longgrain/plan/bottleneck.hpp"
#include "longgrain/spmm/model.hpp"

namespace longgrain::plan {

/// The options of `multiply`.
struct MultiplyOptions {
  /// Bytes for each rank, as in spmm::Options. By default, what the host's `memory_bytes` leave
  /// beside the rank's part of A, B and C.
  std::optional<double> memory_limit;
  std::optional<double> node_price;  ///< For an hour, in any currency.
};

/// One algorithm at one replication.
struct MultiplyChoice {
  spmm::Prediction prediction;
  double communication_seconds = 0;  ///< Of `prediction.seconds`.
  Bottleneck bottleneck = Bottleneck::kCompute;
  bool fits = true;
  std::optional<double> products_per_dollar;
};

/// Every way to form a product, and the one that is recommended.
struct MultiplyPlan {
  std::vector<MultiplyChoice> choices;  ///< Every algorithm at every replication, fastest first.
  std::optional<int> recommended;       ///< The first that fits.
  double memory_limit = 0;
};

/// Compares the ways to form a product on all of the profile's ranks. Bad arguments throw
/// std::invalid_argument.
[[nodiscard]] MultiplyPlan multiply(const spmm::Workload& workload, const machine::Profile& profile,
                                    const MultiplyOptions& options = {});

}  // namespace longgrain::plan
