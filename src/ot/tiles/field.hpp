#pragma once

#include <span>

#include "base/context.hpp"
#include "ot/tiles/recollection.hpp"
#include "ot/tiles/targets.hpp"
#include "ot/tiles/watch.hpp"

namespace longgrain::ot::tiles {

// All that the searches in one direction share.
struct Field {
  Field(const Direction& way, Watch& shared_watch)
      : direction(way), targets(way), known(way.queries->cloud.size()), watch(&shared_watch) {}

  // Comes before each pass, with the targets' potentials. If there are new targets, it forms every
  // tile to set the floors, and sets those of the opposite direction from the same tiles.
  void prepare(std::span<const double> potentials, Field& opposite, Context& context);

  Direction direction;
  Targets targets;
  Recollection known;
  Watch* watch;
};

}  // namespace longgrain::ot::tiles
