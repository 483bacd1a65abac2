#pragma once

#include <optional>

#include "base/buffer.hpp"
#include "concord/job.hpp"
#include "concord/scaling.hpp"

namespace longgrain::concord {

// One rank's columns of S, row-major.
struct ColumnBlock {
  Range columns;
  Index stride;
  Buffer<double> values;
};

// Collective. The ranks' blocks cover S once. There are none if `may_stop`, and time runs out.
std::optional<ColumnBlock> make_covariance(Job& job, const Table& table, const Scaling& scaling,
                                           bool may_stop);

}  // namespace longgrain::concord
