#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/bucket_sort.hpp"
#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// The few pairs that a sparse solver works on, grouped by column, each at most once.
class WorkingSet {
 public:
  WorkingSet(Index rows, Index columns) : rows_(rows), start_(columns + 1) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return std::ssize(start_) - 1; }
  [[nodiscard]] std::span<const Arc> arcs() const { return arcs_; }
  [[nodiscard]] std::span<const Arc> column(Index j) const {
    return std::span(arcs_).subspan(start_[j], start_[j + 1] - start_[j]);
  }
  [[nodiscard]] std::span<Arc> column(Index j) {
    return std::span(arcs_).subspan(start_[j], start_[j + 1] - start_[j]);
  }

  // Starts over with these pairs and their flows, but for those that `cost` forbids.
  void assign(std::vector<Arc> plan, const CostSource& cost);

  // Starts over with every allowed pair of nodes that are not absent.
  void assign_all(const Potentials& potentials, const CostSource& cost);
  [[nodiscard]] bool holds_all() const { return holds_all_; }

  enum class Idle : std::uint8_t { kKeep, kDrop };

  // Adds the pairs that are new, with their costs, and returns them. With kDrop, an arc stays only
  // if it has flow or is named again.
  std::span<const Arc> merge(std::span<const Arc> pairs, Idle idle, const CostSource& cost);

  // For a caller that builds the next set itself: memory to build it in, and the handing over.
  [[nodiscard]] Buckets<Arc> take_scratch();
  void replace(Buckets<Arc> columns);

 private:
  void gather_and_index(const CostSource& cost);

  Index rows_;
  bool holds_all_ = false;
  std::vector<Index> start_;
  std::vector<Arc> arcs_;

  // Scratch for merge, kept because fresh pages cost more than the merge itself.
  std::vector<Arc> merged_;
  std::vector<Arc> added_;
  std::vector<Index> added_place_;
};

// How many parts a pass over arcs deserves, if each part must also go over `own_nodes` by itself.
inline int parts_for_arcs(Index arcs, Index own_nodes, const Context& context) {
  constexpr Index kArcsWorthAThread = 4096;
  return context.team.parts_for(arcs, std::max(kArcsWorthAThread, 2 * own_nodes));
}

}  // namespace longgrain::ot
