#include "ot/tiles/targets.hpp"

#include <algorithm>
#include <utility>

#include "ot/points/renumbering.hpp"

namespace longgrain::ot::tiles {

bool Targets::admit(std::span<const double> potentials) {
  std::vector<Node> present;
  for (Node node = 0; node < side_->cloud.size(); ++node) {
    if (potentials[node] != kAbsent) present.push_back(node);
  }
  if (std::ranges::includes(nodes_, present)) return false;
  nodes_ = std::move(present);
  panels_.assign(side_->cloud, nodes_);
  if (const Screen& screen = side_->screen; is_screened()) {
    screened_ = {{screen.points, screen.dimensions, nodes_},
                 in_order<double>(screen.terms, nodes_),
                 in_order<double>(screen.radii, nodes_)};
  }
  return true;
}

void Targets::set_potentials(std::span<const double> potentials) {
  potentials_ = in_order(potentials, nodes_);
}

}  // namespace longgrain::ot::tiles
