// What a lane tells the control thread.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "hub/epoch.hpp"
#include "hub/lane/handover.hpp"
#include "hub/messages.hpp"

namespace longgrain::hub {

struct LaneSettled {
  Recovery recovery;
  std::vector<Piece> values;
  Bytes snapshot;
};

struct LaneFinished {
  std::vector<Piece> outputs;
  std::map<int, Bytes> parcels;  // By rank.
};

struct LaneFetched {
  std::vector<std::pair<int, Kept>> chunks;
};

struct LaneBroken {
  int place = 0;
  std::string reason;
};

using LaneNews = std::variant<LaneSettled, LaneFinished, LaneFetched, LaneBroken, Exchanged>;

}  // namespace longgrain::hub
