// Sharing an epoch's blocks among threads, so that no two hold a stripe at once.
#pragma once

#include <cstdint>
#include <functional>

#include "base/context.hpp"
#include "longgrain/sgd/engine.hpp"
#include "sgd/factor/grid.hpp"

namespace longgrain::sgd::factor {

// The rota is a random Latin square: `side` rounds, each of `side` blocks that share no stripe.
// kRepeatable has a barrier after each round. kLockFree has none: a thread takes the first block
// whose stripes are free, and so passes a slow thread by.
struct Rota {
  int side;
  int parts;
  Schedule schedule;
  std::uint64_t seed;
  Index block_nanoseconds;  // Roughly. It sets how often cancellation is looked for.
};

// Visits each block once, unless time runs out.
void follow(const Rota& rota, Context& context, const std::function<void(Block)>& visit);

}  // namespace longgrain::sgd::factor
