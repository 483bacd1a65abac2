// Measuring the links of a running job, and deciding when to. Nothing here communicates.
#pragma once

#include <vector>

#include "hub/view.hpp"
#include "machine/infer_network.hpp"

namespace longgrain::hub {

// Whether a survey could change the layout of these members.
bool worth_surveying(const Job& job, const std::vector<Card>& members);

// Sets `rack` and `bandwidth` on each card. Racks are sought only if `seek_racks`. The timer numbers
// the members by their places, and what it throws passes through.
void survey(std::vector<Card>& members, bool seek_racks, const machine::RoundTimer& timer);

// Watches the time that steps spend on the network, for a host that has turned slow or recovered.
class Watch {
 public:
  // A new epoch has begun with these members, at `now` seconds.
  void restart(const std::vector<Card>& members, double now);
  // A step took `seconds` after its last gradient. Returns whether to survey again.
  bool note(double seconds, double now);
};

}  // namespace longgrain::hub
