// Between a State, which has whole tensors, and the chunks that members keep.
#pragma once

#include <vector>

#include "hub/epoch.hpp"
#include "longgrain/hub/state.hpp"

namespace longgrain::hub {

// Throws std::invalid_argument unless the state is of this job's type and sizes.
template <class T>
std::vector<Kept> split_state(const Blueprint& blueprint, const State<T>& state);

// Where chunks of a tensor differ, since some started afresh, it gets the highest count of updates.
template <class T>
std::vector<TensorState<T>> join_state(const Blueprint& blueprint, const std::vector<Kept>& kept);

}  // namespace longgrain::hub
