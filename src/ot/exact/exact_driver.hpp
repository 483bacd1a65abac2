#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ot/exact/path_driver.hpp"
#include "ot/exact/simplex_driver.hpp"

namespace longgrain::ot {

// Shortest paths where the masses suit them, and the simplex elsewhere or once they stall.
class ExactDriver {
 public:
  enum class Aim : std::uint8_t {
    kAnswer,
    kStart,    // For a finer level. Any amount of mass may go unplaced, rather than at a huge cost.
    kSharpen,  // The set holds a plan, whose potentials should be as small as they can.
  };

  ExactDriver(const Problem& problem, Estimate estimate, Aim aim, Context& context);

  // Blocked only as the simplex is. The round in which paths stall ends with no audit.
  Round run_round();
  [[nodiscard]] bool takes_paths() const { return paths_ != nullptr; }
  [[nodiscard]] bool is_audited() const { return !audit().bound().u.empty(); }

  [[nodiscard]] std::vector<Shipment> shipments() const {
    return paths_ ? paths_->shipments() : simplex_->shipments();
  }
  [[nodiscard]] Units unplaced() const {
    return paths_ ? paths_->unplaced() : simplex_->unplaced();
  }
  [[nodiscard]] const Estimate& estimate() const {
    return paths_ ? paths_->estimate() : simplex_->estimate();
  }
  [[nodiscard]] const Audit& audit() const { return paths_ ? paths_->audit() : simplex_->audit(); }

 private:
  void start_simplex(Estimate estimate);

  Problem problem_;
  Aim aim_;
  Context* context_;
  std::unique_ptr<PathDriver> paths_;  // One of these two is null.
  std::unique_ptr<SimplexDriver> simplex_;
};

}  // namespace longgrain::ot
