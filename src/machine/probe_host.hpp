#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "longgrain/machine/profile.hpp"

namespace longgrain::machine {

// All that the ranks need of each other, so that a job with no Communicator can measure too.
struct Crew {
  int rank = 0;
  int cores = 1;  // This rank's share.
  int ranks_on_node = 1;
  // Collective: every rank's bytes, of which all have equally many, one after another.
  std::function<std::vector<std::byte>(std::span<const std::byte> own)> all_gather;
};

// Collective. The ranks work at once, as they would in a job, and all get the same answer.
Host probe_host(const Crew& crew);

}  // namespace longgrain::machine
