// One stripe of the chunks, on the thread that alone touches it. A lane keeps the stripe's state
// from epoch to epoch, and hands each frame to the part that it is for once that part is ready.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hub/lane/handover.hpp"
#include "hub/lane/links.hpp"
#include "hub/lane/news.hpp"
#include "hub/lane/parcel.hpp"
#include "hub/lane/prober.hpp"
#include "hub/lane/work.hpp"

namespace longgrain::hub {

class Lane {
 public:
  struct Hooks {
    std::function<void(std::uint32_t epoch, LaneNews)> tell;
    std::function<void(const Plan&, const Piece&)> arrived;
  };

  Lane(Loop& loop, int stripe, Pace& pace, std::string secret, Hooks hooks);

  // Drops whatever was staged and not committed.
  void install(std::shared_ptr<const Epoch> epoch, Supplies supplies);
  void accept(const Hello& hello, const Socket& socket);
  void close();

  // These are about the round after the last commit.
  void push(const std::vector<Piece>& gradients);
  void offer(const std::vector<Kept>& state);
  void send_to_workers(const std::string& bytes);
  void follow(std::shared_ptr<const Plan> plan);
  void commit();

  void fetch();
  void exchange(const Exchange& order);

 private:
  // All that ends with an epoch.
  struct Term {
    Term(Lane& lane, std::shared_ptr<const Epoch> of, Supplies supplies);

    std::shared_ptr<const Epoch> epoch;
    Links links;
    Handover handover;
    Prober prober;
    bool settled = false;
    std::int64_t round;
    std::vector<std::pair<int, Frame>> parked;  // Frames that came before their time.
    std::vector<std::size_t> parked_from;
    std::map<std::pair<std::int64_t, int>, Parcel> parcels;  // By round and sender.
    std::shared_ptr<const Plan> plan;
    std::unique_ptr<Work> work;
    bool started = false;
    bool finished = false;
    std::vector<Kept> fetched;
    std::size_t unfetched = 0;
  };

  void receive(int from, Frame frame);
  void route(int from, Frame frame);
  void route_in_round(int from, Frame frame);
  void park(int from, Frame frame);
  void unpark();
  void serve_fetch(int from);
  void take_fetched(int from, const Frame& frame);
  void advance();
  void settle();
  void start_round();
  void finish_round();
  void tell(LaneNews news);

  Loop* loop_;
  int stripe_;
  Pace* pace_;
  std::string secret_;
  Hooks hooks_;
  std::vector<Kept> kept_;                          // By slot, as last committed.
  std::vector<std::pair<Hello, Socket>> too_soon_;  // From members that are an epoch ahead.
  std::unique_ptr<Term> term_;
  int depth_ = 0;  // Of receive(), which a frame to this member itself enters again.
};

}  // namespace longgrain::hub
