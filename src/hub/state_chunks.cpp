#include "hub/state_chunks.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/resources.hpp"
#include "base/text.hpp"

namespace longgrain::hub {
namespace {

auto moments_of(auto& tensor) {
  return std::array{&tensor.first, &tensor.second, &tensor.window_mean};
}

template <class T>
void check_tensor(const TensorState<T>& tensor, std::size_t at, std::size_t size) {
  if (tensor.values.size() != size) {
    reject("tensor ", at, " of the state has ", tensor.values.size(), " values, but the job's has ",
           size);
  }
  if (tensor.updates < 0) reject("tensor ", at, " of the state has a negative number of updates");
  bool ended = false;
  for (const std::vector<T>* moment : moments_of(tensor)) {
    if (!moment->empty() && (ended || moment->size() != size)) {
      reject("a moment of tensor ", at, " has ", moment->size(), " values; each must have ", size,
             ", or be empty along with those after it");
    }
    ended = moment->empty();
  }
}

template <class T>
void check_state(const Job& job, const State<T>& state) {
  if (state.steps < 0) reject("the state's steps is ", state.steps, ", which is negative");
  const std::size_t tensors = job.has_parameters ? job.sizes.size() : 0;
  if (state.tensors.size() != tensors) {
    reject("the state has ", state.tensors.size(), " tensors, but the hub keeps ", tensors);
  }
  if (tensors > 0 && sizeof(T) != element_bytes(job.precision)) {
    reject("the state is of float", 8 * sizeof(T), ", which the job's tensors are not");
  }
  for (std::size_t at = 0; at < tensors; ++at) check_tensor(state.tensors[at], at, job.sizes[at]);
}

}  // namespace

template <class T>
std::vector<Kept> split_state(const Blueprint& blueprint, const State<T>& state) {
  check_state(blueprint.job, state);
  std::vector<Kept> kept;
  if (!blueprint.job.has_parameters) return kept;
  for (const Chunk& chunk : blueprint.chunks.all) {
    const TensorState<T>& tensor = state.tensors[chunk.tensor];
    const std::size_t bytes = chunk.size * sizeof(T);
    const auto arrays = moments_of(tensor);
    const std::size_t count = std::ranges::count_if(arrays, [](auto* a) { return !a->empty(); });

    Block values(bytes);
    std::memcpy(values.data(), tensor.values.data() + chunk.offset, bytes);
    Moments moments{count > 0 ? Block(count * bytes) : Block(), tensor.updates};
    for (std::size_t at = 0; at < count; ++at) {
      std::memcpy(moments.arrays.data() + (at * bytes), arrays[at]->data() + chunk.offset, bytes);
    }
    kept.push_back({std::move(values), std::move(moments)});
  }
  return kept;
}

template <class T>
std::vector<TensorState<T>> join_state(const Blueprint& blueprint, const std::vector<Kept>& kept) {
  if (!blueprint.job.has_parameters) return {};
  double total = 0;
  for (const Kept& one : kept) {
    total += static_cast<double>(one.values.size() + one.moments.value_or(Moments{}).arrays.size());
  }
  require_memory(total, "a copy of the hub's state", "take it on a host with more memory");

  std::vector<TensorState<T>> tensors(blueprint.job.sizes.size());
  for (std::size_t index = 0; index < kept.size(); ++index) {
    const Chunk& chunk = blueprint.chunks.all[index];
    const std::size_t bytes = chunk.size * sizeof(T);
    const auto fill = [&](std::vector<T>& whole, const std::byte* from) {
      whole.resize(blueprint.job.sizes[chunk.tensor]);
      std::memcpy(whole.data() + chunk.offset, from, bytes);
    };
    TensorState<T>& tensor = tensors[chunk.tensor];
    const Moments moments = kept[index].moments.value_or(Moments{});
    fill(tensor.values, kept[index].values.data());
    for (std::size_t at = 0; at < moments.arrays.size() / bytes; ++at) {
      fill(*moments_of(tensor)[at], moments.arrays.data() + (at * bytes));
    }
    tensor.updates = std::max(tensor.updates, moments.updates);
  }
  return tensors;
}

template std::vector<Kept> split_state(const Blueprint&, const State<float>&);
template std::vector<Kept> split_state(const Blueprint&, const State<double>&);
template std::vector<TensorState<float>> join_state(const Blueprint&, const std::vector<Kept>&);
template std::vector<TensorState<double>> join_state(const Blueprint&, const std::vector<Kept>&);

}  // namespace longgrain::hub
