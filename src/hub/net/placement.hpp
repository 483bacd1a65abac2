// Where on its machine a member listens and runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "longgrain/hub/options.hpp"

namespace longgrain::hub {

struct Placement {
  std::string host;              // A name that the members of one machine, and no others, share.
  std::vector<std::string> ips;  // One for each interface. Never a wildcard.
  // One for each thread, set if it is pinned. There are as many for each interface: thread t
  // serves interface t % ips.size(), from a core of that interface's NUMA node.
  std::vector<std::optional<int>> cores;
};

// Throws std::invalid_argument for an interface that the machine lacks, naming those it has.
Placement place(const MemberOptions& options, bool dedicated);

}  // namespace longgrain::hub
