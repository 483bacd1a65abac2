// A job's parameters and optimizer state, whole, and the file that keeps them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace longgrain::hub {

/// One tensor's parameters and optimizer state. The moments are those of train::Slice. One that the
/// optimizer does not keep is empty, and so are all after it.
template <class T>
struct TensorState {
  std::vector<T> values;
  std::vector<T> first;
  std::vector<T> second;
  std::vector<T> window_mean;
  std::int64_t updates = 0;

  bool operator==(const TensorState&) const = default;
};

/// A job's parameters, optimizer state and count of steps.
template <class T>
struct State {
  std::int64_t steps = 0;
  std::vector<TensorState<T>> tensors;  ///< None, if the hub only sums.
  std::string attachment;               ///< The user's own bytes.

  bool operator==(const State&) const = default;
};

/// Writes a state, and replaces the old file only once the new one is whole and on disk.
void write_checkpoint(const std::filesystem::path& path, const State<float>& state);
void write_checkpoint(const std::filesystem::path& path, const State<double>& state);

/// Reads what `write_checkpoint` wrote. A file that is missing, damaged or from a later release
/// throws std::invalid_argument.
[[nodiscard]] std::variant<State<float>, State<double>> read_checkpoint(
    const std::filesystem::path& path);

}  // namespace longgrain::hub
