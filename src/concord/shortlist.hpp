#pragma once

#include <span>
#include <vector>

#include "concord/job.hpp"
#include "concord/penalty.hpp"

namespace longgrain::concord {

// A pair outside the working set. Its urgency is |g_ij| / weight_ij, the penalty below which it
// would become an edge.
struct Candidate {
  double urgency;
  std::int32_t row;
  std::int32_t column;
};

// A block of the gradient, times `unit`. If it is rounded, each entry is out by at most
// slack_i length_j + length_i slack_j.
template <class T>
struct Tile {
  const T* values;
  Index stride;
  Range rows;
  Range columns;
  double unit;
  std::span<const double> slack;  // Empty if the block is exact.
  std::span<const double> length;
};

// The most urgent candidates of each variable, out of a full pass. The outcome does not depend on
// the order in which they come, and the most urgent of all is always kept.
class Shortlist {
 public:
  // Only pairs above `floor` count. `members` is the working set.
  Shortlist(GraphView members, const Weights& weights, double floor);

  // Reads the pairs with row < column. Several threads may sift at once, while none takes.
  template <class T>
  void sift(const Tile<T>& tile, std::vector<Candidate>& found) const;
  void take(std::span<const Candidate> found);
  // Both, on the threads of `context`.
  void scan(Context& context, const Tile<double>& tile);

  // Collective: the list out of all ranks' tiles, with each pair once and in order.
  [[nodiscard]] std::vector<Candidate> merge(Job& job);

 private:
  void offer(Candidate candidate);
  [[nodiscard]] bool is_member(Index row, Index column) const;
  [[nodiscard]] std::vector<Candidate> listed() const;

  GraphView members_;
  const Weights* weights_;
  std::vector<double> floors_;  // What a variable's next candidate must reach.
  std::vector<std::vector<Candidate>> heaps_;
};

}  // namespace longgrain::concord
