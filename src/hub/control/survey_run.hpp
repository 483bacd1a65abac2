// The leader's side of a survey. The plan of it runs on a thread of its own, and the members' lanes
// time the exchanges that it orders.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "hub/control/peers.hpp"
#include "hub/epoch.hpp"

namespace longgrain::hub {

class SurveyRun {
 public:
  // `done` is called on the control loop, and not once this is destroyed.
  SurveyRun(Loop& control, Peers& peers, const View& view,
            std::function<void(std::vector<Card>)> done);
  SurveyRun(const SurveyRun&) = delete;
  SurveyRun(SurveyRun&&) = delete;
  SurveyRun& operator=(const SurveyRun&) = delete;
  SurveyRun& operator=(SurveyRun&&) = delete;
  ~SurveyRun();

  void receive(int from, const Exchanged& answer);

 private:
  struct Board;
  std::shared_ptr<Board> board_;
  Loop thread_;
};

}  // namespace longgrain::hub
