// Measuring the links of a running job, and deciding when to. Nothing here communicates.
#pragma once

#include <limits>
#include <map>
#include <vector>

#include "hub/view.hpp"
#include "machine/infer_network.hpp"

namespace longgrain::hub {

// Whether a survey could change the layout of these members.
bool worth_surveying(const Job& job, const std::vector<Card>& members);

// Sets `rack` and `bandwidth` on each card. Racks are sought only if `seek_racks`. The timer
// numbers the members by their places, and what it throws passes through.
void survey(std::vector<Card>& members, bool seek_racks, const machine::RoundTimer& timer);

// Watches the time that steps spend on the network, for a host that has turned slow or recovered.
class Watch {
 public:
  // A new epoch has begun with these members, at `now` seconds.
  void restart(const std::vector<Card>& members, double now);
  // A step took `seconds` after its last gradient. Returns whether to survey again.
  bool note(double seconds, double now);

 private:
  struct Finding {
    int rack = 0;
    double speed = 1;
  };

  [[nodiscard]] bool is_news(const std::map<MemberId, Finding>& findings) const;

  std::map<MemberId, Finding> findings_;
  std::vector<double> recent_;
  double usual_ = -1;  // What a step took as the epoch began, once that is known.
  bool asked_ = false;
  int in_vain_ = 0;  // Surveys in a row that changed nothing.
  double quiet_until_ = -std::numeric_limits<double>::infinity();
  double look_again_at_ = std::numeric_limits<double>::infinity();
};

}  // namespace longgrain::hub
