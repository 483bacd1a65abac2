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
      : direction(way), targets(way), known(way.queries->cloud), watch(&shared_watch) {}

  // Makes room for the targets that are present in these potentials. If any is new, it forms every
  // tile to set the floors, and may set those of the opposite direction from the same tiles.
  void admit(std::span<const double> potentials, Field& opposite, Context& context);

  // Comes before each pass, and after the `admit` of both directions.
  void follow(std::span<const double> potentials);

  Direction direction;
  Targets targets;
  Recollection known;
  Watch* watch;
};

}  // namespace longgrain::ot::tiles
