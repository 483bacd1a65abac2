#include "ot/points/distinct_points.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/scramble.hpp"
#include "ot/points/point_cost.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/tiles/tiled_cost.hpp"

namespace longgrain::ot {
namespace {

std::uint64_t hash(std::span<const double> point) {
  std::uint64_t mixed = 0;
  for (const double coordinate : point) {
    mixed = scramble(mixed ^ std::bit_cast<std::uint64_t>(coordinate + 0.0));  // -0 becomes 0.
  }
  return mixed;
}

bool saves_little(const Classes& side) {
  constexpr std::size_t kLeastSaving = 16;
  const std::size_t count = side.class_of.size();
  return kLeastSaving * (count - side.first_members.size()) < count;
}

// Numbers the classes in spatial order, and returns their points.
Cloud arrange(const Cloud& cloud, Classes& classes) {
  const Cloud distinct = cloud.subset(classes.first_members);
  const std::vector<Node> order = spatial_order(distinct, std::vector<double>(distinct.size(), 1));
  const std::vector<Node> places = inverse(order);
  for (Node& index : classes.class_of) index = index == kLeftOut ? kLeftOut : places[index];
  return distinct.subset(order);
}

}  // namespace

Classes find_classes(const Cloud& cloud, std::span<const double> weights) {
  weights = weights.first(cloud.size());  // Without any border.
  Classes classes{std::vector<Node>(cloud.size(), kLeftOut), {}};
  std::vector<Node> table(std::bit_ceil(2 * static_cast<std::size_t>(count_with_mass(weights))),
                          kLeftOut);
  const std::size_t mask = table.size() - 1;
  for (const Node point : nodes_with_mass(weights)) {
    std::size_t slot = hash(cloud[point]) & mask;
    while (table[slot] != kLeftOut && !std::ranges::equal(cloud[table[slot]], cloud[point])) {
      slot = (slot + 1) & mask;
    }
    if (table[slot] == kLeftOut) {
      table[slot] = point;
      classes.class_of[point] = static_cast<Node>(classes.first_members.size());
      classes.first_members.push_back(point);
    }
    classes.class_of[point] = classes.class_of[table[slot]];
  }
  return classes;
}

std::unique_ptr<CostSource> make_point_cost(CloudPair clouds, Context& context) {
  if (needs_tiles(clouds)) return make_tiled_cost(std::move(clouds), context);
  return std::make_unique<PointCost>(std::move(clouds.x), std::move(clouds.y), clouds.norm,
                                     context.isa);
}

std::optional<Condensed> distinct_points(const CloudPair& clouds, const Masses& masses,
                                         Context& context) {
  const Index m = clouds.x.size();
  const Index n = clouds.y.size();
  Classes rows;
  Classes columns;
  context.for_both_sides(
      m, n, [&] { rows = find_classes(clouds.x, masses.rows.weights); },
      [&] { columns = find_classes(clouds.y, masses.columns.weights); });
  if (saves_little(rows) && saves_little(columns)) return std::nullopt;
  CloudPair distinct{.norm = clouds.norm};
  context.for_both_sides(
      m, n, [&] { distinct.x = arrange(clouds.x, rows); },
      [&] { distinct.y = arrange(clouds.y, columns); });
  return Condensed{make_point_cost(std::move(distinct), context), std::move(rows.class_of),
                   std::move(columns.class_of)};
}

std::optional<Condensed> points_with_mass(const CloudPair& clouds, const Masses& masses,
                                          Context& context) {
  const auto each_alone = [](const Cloud& cloud, std::span<const double> weights) {
    Classes classes{std::vector<Node>(cloud.size(), kLeftOut),
                    nodes_with_mass(weights.first(cloud.size()))};
    for (Node index = 0; const Node point : classes.first_members)
      classes.class_of[point] = index++;
    return classes;
  };
  Classes rows = each_alone(clouds.x, masses.rows.weights);
  Classes columns = each_alone(clouds.y, masses.columns.weights);
  if (saves_little(rows) && saves_little(columns)) return std::nullopt;
  CloudPair kept{clouds.x.subset(rows.first_members), clouds.y.subset(columns.first_members),
                 clouds.norm};
  return Condensed{make_point_cost(std::move(kept), context), std::move(rows.class_of),
                   std::move(columns.class_of)};
}

}  // namespace longgrain::ot
