// What a rank needs of the rows that others hold. All of it is collective, and moves nothing if
// the table is not sharded.
#pragma once

#include <functional>

#include "base/buffer.hpp"
#include "concord/scaling.hpp"

namespace longgrain::concord {

// As `standardise`, over all samples. Each rank may ask for other variables.
Buffer<double> standardised_lines(Job& job, const Table& table, const Scaling& scaling,
                                  Range variables);

// As Table::by_variable, over all samples.
Buckets<Entry> all_by_variable(Job& job, const Table& table);

// Of a covariance matrix: the mirror image of the held rows, in blocks that cover it once.
// block(i - rows.begin, j - held.begin) is s_ij. An error in `visit` is thrown on all ranks.
void for_held_columns(Job& job, const Table& table,
                      const std::function<void(Range rows, MatrixView<double> block)>& visit);

}  // namespace longgrain::concord
