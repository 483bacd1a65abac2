#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "device/stream.hpp"
#include "ot/cuda/kernels/entries.hpp"

namespace longgrain::ot::cuda {

enum class Side : std::uint8_t { kRows, kColumns };

// A cost matrix as a device can read it: whole, or formed a panel at a time in memory of a fixed
// size. An entry has the same bits however it is reached.
template <class T>
class Panels {
 public:
  using Visit = std::function<void(Index first, Entries<T> panel)>;

  Panels() = default;
  Panels(const Panels&) = delete;
  Panels(Panels&&) = delete;
  Panels& operator=(const Panels&) = delete;
  Panels& operator=(Panels&&) = delete;
  virtual ~Panels() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;

  // The matrix, if all of it lies in memory.
  [[nodiscard]] virtual std::optional<Entries<T>> whole() const = 0;

  // Visits the rows of C, or of its transpose, in consecutive runs. A panel holds for the work that
  // its visit queues.
  virtual void for_each(Side side, const Visit& visit) const = 0;

  // Queues the work that sets costs[k] to the entry at pairs[k].
  virtual void gather(Pointer<const Pair> pairs, Index count, Pointer<double> costs) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Panels> subset(std::span<const Node> rows,
                                                       std::span<const Node> columns) const = 0;
};

}  // namespace longgrain::ot::cuda
