#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ot/condensed.hpp"
#include "ot/points/cloud_pair.hpp"

namespace longgrain::ot {

// Of equal points. One with no mass is in the class kLeftOut.
struct Classes {
  std::vector<Node> class_of;
  std::vector<Node> first_members;
};

Classes find_classes(const Cloud& cloud, std::span<const double> weights);

// The source that suits the clouds, which must be in spatial order.
std::unique_ptr<CostSource> make_point_cost(CloudPair clouds, Context& context);

// The problem on the distinct points that have mass, unless that would save next to nothing.
std::optional<Condensed> distinct_points(const CloudPair& clouds, const Masses& masses,
                                         Context& context);

// The same, but it keeps equal points apart, and in their order.
std::optional<Condensed> points_with_mass(const CloudPair& clouds, const Masses& masses,
                                          Context& context);

}  // namespace longgrain::ot
