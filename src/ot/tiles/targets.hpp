#pragma once

#include <span>
#include <vector>

#include "base/blas.hpp"
#include "ot/tiles/factor.hpp"
#include "ot/tiles/panels.hpp"
#include "ot/tiles/screen.hpp"

namespace longgrain::ot::tiles {

// One of the two clouds. Its screen is empty if no products are taken.
struct Side {
  Cloud cloud;
  Screen screen;
};

// The points of one side, the queries, look for partners among those of the other, the targets.
struct Direction {
  const Side* queries;
  const Side* targets;
  Norm norm;
  Isa isa;
  Blas blas;
};

// The targets, packed into consecutive slots. Those that were absent at the packing cost nothing.
class Targets {
 public:
  struct Screened {
    Factor<float> points;
    std::vector<double> terms;
    std::vector<double> radii;
  };

  explicit Targets(const Direction& direction)
      : side_(direction.targets), panels_(direction.norm, direction.isa) {}

  // Both take a potential for each point of the cloud, and ignore any more. If a point is present
  // that has no slot, `admit` packs the points anew and returns true.
  bool admit(std::span<const double> potentials);
  void set_potentials(std::span<const double> potentials);

  [[nodiscard]] Index size() const { return std::ssize(nodes_); }
  [[nodiscard]] Node node(Index slot) const { return nodes_[slot]; }
  [[nodiscard]] std::span<const double> potentials() const { return potentials_; }
  [[nodiscard]] const Panels& panels() const { return panels_; }
  [[nodiscard]] bool is_screened() const { return !side_->screen.empty(); }
  [[nodiscard]] const Screened& screened() const { return screened_; }

 private:
  const Side* side_;
  std::vector<Node> nodes_;  // In rising order.
  std::vector<double> potentials_;
  Panels panels_;
  Screened screened_;
};

}  // namespace longgrain::ot::tiles
