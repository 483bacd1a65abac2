#pragma once

#include <vector>

#include "longgrain/spmm/plan.hpp"
#include "spmm/survey.hpp"

namespace longgrain::spmm {

struct Choice {
  Grid grid;
  Workload workload;  // Known if there was a choice to make, or a memory limit.
};

// Throws OutOfMemory if, by the model, the grid needs more than `limit` bytes on a rank.
void require_within(double limit, const Grid& grid, const Workload& workload);

// Throws std::invalid_argument unless some algorithm fits both wishes. Returns whether several do.
bool leaves_a_choice(Algorithm algorithm, std::optional<int> replication, int ranks);

// Collective: throws on all ranks unless the options are sound, and the same on all.
void check_options(comm::Communicator& communicator, const Options& options, int value_bytes);

// Collective: the grid that the options ask for, or the fastest of those that they allow.
template <class T>
Choice choose_grid(comm::Communicator& communicator, const Operand<T>& a, const Survey& survey,
                   const Options& options, int ranks_on_node, Pulse& pulse);

}  // namespace longgrain::spmm
