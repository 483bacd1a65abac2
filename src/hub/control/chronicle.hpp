// Keeps the user's log and status up to date.
#pragma once

#include <map>
#include <optional>

#include "hub/control/agreement.hpp"
#include "hub/desk.hpp"
#include "hub/lane/handover.hpp"

namespace longgrain::hub {

class Chronicle {
 public:
  explicit Chronicle(Desk& desk) : desk_(&desk) {}

  // `before` is null in the member's first epoch.
  void installed(const Epoch* before, const Epoch& epoch, const Suspects& suspects);
  void recovered(const Recovery& recovery, const std::optional<Saved>& saved);
  void committed(const View& view, const Commit& commit, std::int64_t steps);

 private:
  void log_changes(const View& before, const View& view, const Suspects& suspects);
  void show(const Epoch& epoch);

  Desk* desk_;
  std::map<MemberId, double> late_seconds_;
};

}  // namespace longgrain::hub
