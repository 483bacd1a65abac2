// One step of one stripe. This is tall aggregation: the thread that reads a chunk's last gradient
// finishes its sum, runs the optimizer on it while it is in cache and sends it back, with no lock,
// while other chunks still arrive.
#pragma once

#include <functional>
#include <vector>

#include "hub/lane/links.hpp"
#include "hub/lane/work.hpp"
#include "hub/messages.hpp"
#include "hub/numeric/tally.hpp"

namespace longgrain::hub {

class Aggregation final : public Work {
 public:
  // `arrived` gets each output at once, so that the user's thread can copy it out meanwhile.
  Aggregation(Links& links, const Plan& plan, const std::vector<Kept>& kept,
              std::function<void(const Piece&)> arrived);

  void receive(int from, Frame frame) override;

 private:
  struct Duties {
    Tally team;   // As a relay.
    Tally whole;  // As the owner.
    int relays_for = -1;
    bool awaits_relaying = false;
    bool awaits_result = false;
    bool awaits_sum = false;  // As the replica.
  };

  void seat_roster();
  void take_gradient(int from, Frame frame);
  void take_partial(int from, Frame frame);
  void conclude(int chunk);
  void relay(int from, const Frame& frame);
  void take_result(int from, const Frame& frame);
  void repeat_update(int from, const Frame& frame);
  Block update(int chunk, const Block& sum);
  void check_wire(const Frame& frame, std::int64_t most) const;

  Links* links_;
  const Epoch* epoch_;
  const Blueprint* blueprint_;
  const Plan* plan_;
  const std::vector<Kept>* kept_;
  std::function<void(const Piece&)> arrived_;
  bool updates_;
  int workers_;
  std::vector<int> seat_;       // Of each member in its team's tally, or -1 if it does not count.
  std::vector<int> team_size_;  // Counting only those.
  std::vector<int> team_seat_;  // Of each team in the owner's tally, or -1.
  int teams_ = 0;
  std::vector<Duties> duties_;
};

}  // namespace longgrain::hub
