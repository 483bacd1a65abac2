#include "hub/survey.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "base/scramble.hpp"
#include "base/text.hpp"
#include "hub/shares.hpp"
#include "hub/sites.hpp"
#include "machine/racks.hpp"

namespace longgrain::hub {
namespace {

using machine::Round;

constexpr std::int64_t kFirstBytes = std::int64_t{64} << 10;
constexpr double kLongEnough = 0.02;  // Seconds in which an exchange outweighs latency and bursts.
constexpr double kJitter = 0.005;     // Shorter times tell more of the scheduler than of a link.
constexpr int kRounds = 3;
constexpr int kRetrials = 4;           // Or one for each rack.
constexpr double kRetrialsBudget = 1;  // Seconds, past which no further one begins.
constexpr int kFewestForRacks = 4;     // It takes two pairs to load an uplink.

struct Host {
  int member = 0;  // The one that is timed.
  int rack = 0;
  double rate = 0;  // The best so far. Noise, uplinks and slow partners only lower a rate.
  int best_partner = 0;
  std::vector<int> partners;
};

class Surveyor {
 public:
  Surveyor(std::vector<Host> hosts, const machine::RoundTimer& timer)
      : hosts_(std::move(hosts)), timer_(&timer) {}

  [[nodiscard]] const Host& host(int index) const { return hosts_[index]; }

  [[nodiscard]] double usual_rate() const {
    std::vector<double> rates;
    for (const Host& host : hosts_) {
      if (host.rate > 0) rates.push_back(host.rate);
    }
    return rates.empty() ? 0 : median(rates);
  }

  // Pairs hosts off within racks, where no uplink holds them back, or else without regard to racks.
  void time_everyone(bool within_racks) {
    std::map<int, std::vector<int>> groups;
    for (int index = 0; index < count(); ++index) {
      groups[within_racks ? hosts_[index].rack : 0].push_back(index);
    }
    if (groups.size() == hosts_.size()) {
      time_everyone(false);
      return;
    }
    std::vector<Round> rounds(kRounds);
    for (const auto& [rack, group] : groups) {
      const std::vector<Round> ways = machine::pairings(static_cast<int>(group.size()), kRounds);
      for (std::size_t turn = 0; turn < kRounds; ++turn) {
        for (const auto& [first, second] : ways[turn % ways.size()]) {
          rounds[turn].emplace_back(group[first], group[second]);
        }
      }
    }
    for (const Round& round : rounds) time(round);
  }

  // Hosts that seem slow get more chances, with fast partners and while the rest are silent.
  void retry_the_slow() {
    const double deadline = spent_ + kRetrialsBudget;
    const int racks = std::ranges::max(hosts_, {}, &Host::rack).rack + 1;
    for (int trial = 0; trial < std::max(kRetrials, racks) && spent_ < deadline; ++trial) {
      std::vector<int> free = select(false);
      Round round;
      for (const int slow : select(true)) {
        if (free.empty()) break;
        const auto partner =
            std::ranges::min_element(free, {}, [&](int other) { return familiarity(slow, other); });
        round.emplace_back(slow, *partner);
        free.erase(partner);
      }
      time(round);
    }
  }

  // Among the fast hosts alone: a slow one would pass for a rack of its own.
  void find_racks() {
    const std::vector<int> fast = select(false);
    if (fast.size() < kFewestForRacks) return;
    const std::vector<int> slow = select(true);
    const std::vector<int> racks = infer_racks(fast);
    std::map<int, int> renamed;  // A slow host stays with one that shared its rack.
    for (std::size_t at = 0; at < fast.size(); ++at) {
      renamed.try_emplace(std::exchange(hosts_[fast[at]].rack, racks[at]), racks[at]);
    }
    for (const int index : slow) hosts_[index].rack = renamed[hosts_[index].rack];
    if (std::ranges::max(racks) == 0) return;

    for (Host& host : hosts_) host.partners.clear();
    time_everyone(true);
    retry_the_slow();
    // One that is fast after all had only met partners beyond its uplink.
    const double usual = usual_rate();
    for (const int index : slow) {
      Host& host = hosts_[index];
      if (host.rate * kNoise > usual) host.rack = hosts_[host.best_partner].rack;
    }
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(hosts_.size()); }

  [[nodiscard]] std::vector<int> select(bool slow) const {
    const double usual = usual_rate();
    std::vector<int> chosen;
    for (int index = 0; index < count(); ++index) {
      if ((hosts_[index].rate * kNoise <= usual) == slow) chosen.push_back(index);
    }
    return chosen;
  }

  // Least for a partner in a rack that the host has not tried, and then for one it has not met.
  [[nodiscard]] std::tuple<Index, Index, std::uint64_t> familiarity(int index, int other) const {
    const std::vector<int>& met = hosts_[index].partners;
    const auto is_beside = [&](int partner) { return hosts_[partner].rack == hosts_[other].rack; };
    return {std::ranges::count_if(met, is_beside), std::ranges::count(met, other),
            scramble((index * count()) + other)};
  }

  [[nodiscard]] std::vector<int> infer_racks(const std::vector<int>& chosen) {
    std::vector<std::string> names(chosen.size());
    std::ranges::transform(chosen, names.begin(), [](int index) { return std::to_string(index); });
    const auto timer = [&](Round round, std::int64_t bytes, int repeats) {
      for (auto& pair : round) pair = {chosen[pair.first], chosen[pair.second]};
      std::vector<double> seconds = exchange(round, bytes, repeats);
      for (double& time : seconds) time = std::max(time, kJitter);
      return seconds;
    };
    const machine::Network network = machine::infer_network(names, timer);
    std::vector<int> racks(chosen.size());
    std::ranges::transform(network.places, racks.begin(), &machine::Place::rack);
    return racks;
  }

  // Each pair exchanges ever more until that takes long enough twice running. So a slow pair stops
  // early, and a stall does not stop a fast one.
  void time(Round round) {
    for (const auto& [first, second] : round) {
      hosts_[first].partners.push_back(second);
      hosts_[second].partners.push_back(first);
    }
    for (std::int64_t bytes = kFirstBytes; !round.empty(); bytes *= 2) {
      std::vector<double> seconds = exchange(round, bytes, 1);
      if (std::ranges::max(seconds) >= kLongEnough) {
        std::ranges::transform(seconds, exchange(round, bytes, 1), seconds.begin(),
                               std::ranges::min);
      }
      Round unfinished;
      for (std::size_t at = 0; at < round.size(); ++at) {
        if (seconds[at] < kLongEnough && bytes < machine::kMaxProbeBytes) {
          unfinished.push_back(round[at]);
        } else {
          const double rate = static_cast<double>(bytes) / std::max(seconds[at], kJitter);
          credit(round[at].first, round[at].second, rate);
          credit(round[at].second, round[at].first, rate);
        }
      }
      round = std::move(unfinished);
    }
  }

  void credit(int index, int partner, double rate) {
    if (rate <= hosts_[index].rate) return;
    hosts_[index].rate = rate;
    hosts_[index].best_partner = partner;
  }

  std::vector<double> exchange(Round round, std::int64_t bytes, int repeats) {
    for (auto& pair : round) pair = {hosts_[pair.first].member, hosts_[pair.second].member};
    std::vector<double> seconds = (*timer_)(round, bytes, repeats);
    const auto is_time = [](double time) { return std::isfinite(time) && time >= 0; };
    if (seconds.size() != round.size() || !std::ranges::all_of(seconds, is_time)) {
      reject("the timer must give a finite time of at least 0 for each pair");
    }
    spent_ += repeats * std::ranges::max(seconds);
    return seconds;
  }

  std::vector<Host> hosts_;
  const machine::RoundTimer* timer_;
  double spent_ = 0;
};

// One for each host where a member stays. `index_of` gets each member's, or -1.
std::vector<Host> hosts_to_time(const std::vector<Card>& members, std::vector<int>& index_of) {
  const std::vector<int> machines = hosts_of(members);
  const std::vector<int> racks = racks_of(members);
  std::vector<int> indices(members.size(), -1);
  std::vector<Host> hosts;
  for (int member = 0; member < std::ssize(members); ++member) {
    if (members[member].retiring || indices[machines[member]] >= 0) continue;
    indices[machines[member]] = static_cast<int>(hosts.size());
    hosts.push_back({.member = member, .rack = racks[member]});
  }
  for (const int machine : machines) index_of.push_back(indices[machine]);
  return hosts;
}

}  // namespace

bool worth_surveying(const Job& job, const std::vector<Card>& members) {
  // Of two hosts, nothing can tell which is the slower.
  std::vector<int> index_of;
  return job.options.probe && hosts_to_time(members, index_of).size() > 2;
}

void survey(std::vector<Card>& members, bool seek_racks, const machine::RoundTimer& timer) {
  std::vector<int> index_of;
  std::vector<Host> hosts = hosts_to_time(members, index_of);
  if (hosts.size() < 2) return;
  Surveyor surveyor(std::move(hosts), timer);
  surveyor.time_everyone(!seek_racks);
  surveyor.retry_the_slow();
  if (seek_racks) surveyor.find_racks();

  // A pair that beats most others may only have had an unseen uplink to itself.
  const double usual = surveyor.usual_rate();
  const bool given = racks_are_given(members);
  for (std::size_t member = 0; member < members.size(); ++member) {
    if (index_of[member] < 0) continue;
    const Host& host = surveyor.host(index_of[member]);
    Card& card = members[member];
    card.bandwidth = std::min(host.rate, usual);
    if (seek_racks) card.rack = host.rack;
    if (given && !card.retiring) card.rack = card.given_rack;
  }
}

}  // namespace longgrain::hub
