#include "ot/tiles/field.hpp"

#include <algorithm>
#include <vector>

#include "ot/kernels/kernels.hpp"

namespace longgrain::ot::tiles {
namespace {

// Sets a field's floors, from strips of a few queries against all targets. The opposite floors
// need potentials for those queries. Their least slacks will do: they are known once a strip is
// whole, and are near to any potentials that a solver would go on with.
class Survey {
 public:
  Survey(Field& field, Field* opposite, std::span<double> least)
      : field_(&field),
        opposite_(opposite),
        least_(least),
        kernels_(ot::kernels_for<double>(field.direction.isa)),
        tiles_(field.known.bands(), Tile(field.direction, field.targets)),
        opposite_floors_(field.targets.size(), kInfinity) {}

  // Calls must come in order, and cover whole groups of the opposite field.
  void add_strip(Range queries) {
    const std::vector<Node> nodes = nodes_in(queries);
    for (Index band = 0; band < std::ssize(tiles_); ++band) {
      if (field_->watch->cancelled()) return;
      set_floors(nodes, band);
    }
    if (opposite_ == nullptr) return;
    for (Index band = 0; band < std::ssize(tiles_); ++band) set_opposite_floors(nodes, band);
  }

 private:
  void set_floors(std::span<const Node> queries, Index band) {
    Recollection& known = field_->known;
    const Range groups = known.groups_of(band);
    Tile& tile =
        tiles_[opposite_ == nullptr ? 0 : band];  // Only the opposite floors read it again.
    tile.compute(queries, known.slots(groups));
    for (Index row = 0; row < std::ssize(queries); ++row) {
      const Node query = queries[row];
      tile.open_row(row, {});
      for (Index group = groups.begin; group < groups.end; ++group) {
        const double floor = tile.sift(known.slots({group, group + 1}), -kInfinity).rest;
        known.set_floor(query, group, floor);
        least_[query] = std::min(least_[query], floor);
      }
    }
  }

  void set_opposite_floors(std::span<const Node> queries, Index band) {
    const Range slots = field_->known.slots(field_->known.groups_of(band));
    Recollection& known = opposite_->known;
    for (Index row = 0; row < std::ssize(queries); ++row) {
      const Node query = queries[row];
      kernels_.transform_columns({tiles_[band].open_row(row, {}), 0, least_[query]},
                                 &opposite_floors_[slots.begin], slots.size());
      const Index group = known.group_of(query);
      if (query + 1 < known.slots({group, group + 1}).end) continue;
      for (Index slot = slots.begin; slot < slots.end; ++slot) {
        known.set_floor(field_->targets.node(slot), group, opposite_floors_[slot]);
        opposite_floors_[slot] = kInfinity;
      }
    }
  }

  Field* field_;
  Field* opposite_;  // May be null.
  std::span<double> least_;
  ot::Kernels<double> kernels_;
  std::vector<Tile> tiles_;              // The strip, one for each band.
  std::vector<double> opposite_floors_;  // Of the opposite group so far, for each slot.
};

void survey(Field& field, Field* opposite, Context& context) {
  const Index queries = field.direction.queries->cloud.size();
  std::vector<double> least(queries, kInfinity);
  if (opposite != nullptr) {
    opposite->targets.admit(least);  // All are present, so a slot is a node.
    opposite->known.reset(queries);
  }
  const Index height = strip_height(field.targets);
  const Index run = std::max(height, opposite == nullptr ? 1 : opposite->known.group_size());
  const Index runs = ceil_div(queries, run);
  const int parts = std::min(context.parts_for_pass(queries, field.targets.size()),
                             context.team.parts_for(runs, 1));
  require_memory(static_cast<double>(parts * height * field.targets.size()) * sizeof(double),
                 "the tiles of distances", "use fewer threads");
  context.team.run(parts, [&](int part) {
    const Range own = Range{0, runs}.piece(part, parts);
    Survey strips(field, opposite, least);
    for (Index first = own.begin * run; first < std::min(own.end * run, queries); first += height) {
      strips.add_strip({first, std::min(first + height, queries)});
    }
  });
  if (opposite != nullptr) opposite->known.advance(least);
}

}  // namespace

void Field::admit(std::span<const double> potentials, Field& opposite, Context& context) {
  if (!targets.admit(potentials)) return;
  known.reset(targets.size());
  follow(potentials);
  const bool has_most = 2 * targets.size() > direction.targets->cloud.size();
  survey(*this, has_most ? &opposite : nullptr, context);
}

void Field::follow(std::span<const double> potentials) {
  targets.set_potentials(potentials);
  known.advance(targets.potentials());
}

}  // namespace longgrain::ot::tiles
