#pragma once

#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "ot/masses.hpp"
#include "ot/plan/blocked.hpp"

namespace longgrain::ot {

// Moves as much mass as a growing list of pairs can carry, with no regard to cost, by FIFO
// push-relabel. It starts from the flows that it is given and changes them as little as it can.
class MaxFlow {
 public:
  explicit MaxFlow(const Masses& masses, Index expected_pairs = 0);

  // Allows a pair, with as many of its units as both its ends still have room for.
  void add(Shipment shipment, Units capacity);
  [[nodiscard]] std::span<const Shipment> pairs() const { return pairs_; }

  void run(Monitor& monitor);

  [[nodiscard]] Units unplaced() const;
  [[nodiscard]] Units spare(Node row) const { return excess_[row]; }
  [[nodiscard]] Units lacking(Node column) const { return -excess_[rows_ + column]; }

  // For each row, then each column: can spare mass get there? Valid after a run.
  [[nodiscard]] std::vector<bool> reachable() const;

  // The same, as the proof that these pairs allow no plan.
  [[nodiscard]] Blocked blocked() const;

  // The pairs that carry mass. One that was added twice may appear twice.
  [[nodiscard]] std::vector<Shipment> shipments() const;

 private:
  // A search rejects most pairs by their other end, and so need not fetch them.
  struct Link {
    std::uint32_t pair;
    Node other_end;
  };

  [[nodiscard]] Node nodes() const { return static_cast<Node>(excess_.size()); }
  // A row can send up to the capacity. A column can only send back what it has received.
  [[nodiscard]] Units room(Index pair, Node from) const {
    return from < rows_ ? capacities_[pair] - pairs_[pair].units : pairs_[pair].units;
  }
  [[nodiscard]] bool can_send(Index pair, Node from) const { return room(pair, from) > 0; }
  [[nodiscard]] std::span<const Link> incident(Node node) const {
    return std::span(incident_).subspan(start_[node], start_[node + 1] - start_[node]);
  }

  void index_pairs();
  std::vector<Node> measure_distances();
  void send(Node from, Link link);
  Index discharge(Node node, std::vector<Node>& activated);

  Node rows_;
  std::vector<Units> excess_;  // Negative for a column that lacks mass.
  std::vector<Shipment> pairs_;
  std::vector<Units> capacities_;
  std::vector<Index> start_;
  std::vector<Link> incident_;
  std::vector<Index> cursor_;   // Where a node's search for a way down resumes.
  std::vector<Node> distance_;  // A lower bound on the hops to a column that lacks mass.
};

}  // namespace longgrain::ot
