#pragma once

#include <span>

#include "ot/tiles/tally.hpp"

namespace longgrain::ot::tiles {

// Finds exactly what is wanted for those queries, which come in rising order. Searches on different
// queries may run at the same time.
void search(Field& field, std::span<const Node> queries, const Wanted& wanted);

}  // namespace longgrain::ot::tiles
