#include "machine/infer_network.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "machine/bursts.hpp"
#include "machine/racks.hpp"

namespace longgrain::machine {
namespace {

constexpr std::int64_t kPingBytes = 8;
constexpr int kPings = 8;
constexpr std::int64_t kFirstBytes = std::int64_t{16} << 10;
constexpr std::int64_t kBeyondBursts = std::int64_t{2} << 20;
constexpr double kLongEnough = 0.02;  // Seconds in which an exchange outweighs the clock.
constexpr double kTooLong = 0.5;  // Seconds past which no message is doubled for a burst's sake.
constexpr int kTries = 2;         // Noise only adds time, so the least of these counts.
constexpr int kMinRounds = 3;
constexpr int kMaxRounds = 24;
constexpr double kRoundsBudget = 1;  // Seconds, past which kMinRounds must do.
constexpr int kMinRetrials = 2;
constexpr int kMaxRetrials = 7;
constexpr double kRetrialsBudget = 1;  // Likewise.

// Times the links between some of the ranks, which it numbers from 0.
class Links {
 public:
  Links(std::vector<int> ranks, const RoundTimer& timer)
      : ranks_(std::move(ranks)), timer_(&timer) {
    lengthen({{0, 1}}, kLongEnough, kMaxProbeBytes);
  }

  [[nodiscard]] TimedRound time(const Round& round) const {
    return {round, least(round, bytes_, 1)};
  }

  // Gives each pair one more chance to be quicker. Returns the seconds that this took.
  double time_again(TimedRound& round) const {
    const std::vector<double> again = once(round.pairs, bytes_, 1);
    std::ranges::transform(round.seconds, again, round.seconds.begin(), std::ranges::min);
    return std::ranges::max(again);
  }

  [[nodiscard]] double latency(std::pair<int, int> pair) const {
    return least({pair}, kPingBytes, kPings)[0];
  }

  // Of pair `at`. A slow link, or a length that was chosen for a slower pair, leaves its message so
  // short that a rate limiter's burst is much of it. It is then timed again with longer ones.
  [[nodiscard]] double bandwidth(const TimedRound& round, std::size_t at) const {
    const double seconds = round.seconds[at];
    if (bytes_ == kMaxProbeBytes || (bytes_ >= kBeyondBursts && seconds >= kLongEnough / 2)) {
      return rate_of_second_half(round, at);
    }
    Round pairs = {round.pairs[at]};
    for (std::size_t other = 0; other < round.pairs.size(); ++other) {
      const bool far_slower = round.seconds[other] > kHeldBack * seconds;
      if (other != at && !far_slower) pairs.push_back(round.pairs[other]);
    }
    Links longer = *this;
    longer.lengthen(pairs, kLongEnough, kMaxProbeBytes);
    longer.lengthen(pairs, kTooLong, 2 * kBeyondBursts);
    return longer.rate_of_second_half(longer.time(pairs), 0);
  }

 private:
  // A pair that was picked as the fastest was lucky too, so its half must have the same chances.
  [[nodiscard]] double rate_of_second_half(const TimedRound& round, std::size_t at) const {
    const double whole = round.seconds[at];
    const std::vector<double> halves = least(round.pairs, bytes_ / 2, 1);
    const bool fastest = whole == std::ranges::min(round.seconds);
    const double half = fastest ? std::ranges::min(halves) : halves[at];
    return static_cast<double>(bytes_) / steady_seconds(whole, half);
  }

  // Until the first pair's exchange takes that long at every try.
  void lengthen(const Round& round, double seconds, std::int64_t most_bytes) {
    for (int long_tries = 0; long_tries < kTries && bytes_ < most_bytes;) {
      long_tries = once(round, bytes_, 1)[0] >= seconds ? long_tries + 1 : 0;
      if (long_tries == 0) bytes_ *= 2;
    }
  }

  [[nodiscard]] std::vector<double> once(Round round, std::int64_t bytes, int repeats) const {
    for (auto& pair : round) pair = {ranks_[pair.first], ranks_[pair.second]};
    std::vector<double> seconds = (*timer_)(round, bytes, repeats);
    if (seconds.size() != round.size()) {
      reject("the timer gave ", seconds.size(), " times for ", round.size(), " pairs");
    }
    for (const double time : seconds) {
      if (!std::isfinite(time) || time <= 0) {
        reject("the timer gave ", time, " seconds, but a time must be positive and finite");
      }
    }
    return seconds;
  }

  [[nodiscard]] std::vector<double> least(const Round& round, std::int64_t bytes,
                                          int repeats) const {
    std::vector<double> best = once(round, bytes, repeats);
    for (int attempt = 1; attempt < kTries; ++attempt) {
      std::ranges::transform(best, once(round, bytes, repeats), best.begin(), std::ranges::min);
    }
    return best;
  }

  std::vector<int> ranks_;
  const RoundTimer* timer_;
  std::int64_t bytes_ = kFirstBytes;
};

// Of two ranks, while the others are idle.
Link link_between(std::vector<int> ranks, const RoundTimer& timer) {
  const Links links(std::move(ranks), timer);
  return {links.latency({0, 1}), links.bandwidth(links.time({{0, 1}}), 0)};
}

std::vector<TimedRound> time_pairings(const Links& links, int nodes) {
  std::vector<TimedRound> rounds;
  double spent = 0;
  for (const Round& round : pairings(nodes, kMaxRounds)) {
    if (rounds.size() >= kMinRounds && spent > kRoundsBudget) break;
    rounds.push_back(links.time(round));
    spent += kTries * std::ranges::max(rounds.back().seconds);
  }
  return rounds;
}

struct Sample {
  const TimedRound* round;
  std::size_t at;

  [[nodiscard]] double seconds() const { return round->seconds[at]; }
  [[nodiscard]] std::pair<int, int> pair() const { return round->pairs[at]; }
};

std::vector<Sample> samples_of(const std::vector<TimedRound>& rounds) {
  std::vector<Sample> samples;
  for (const TimedRound& round : rounds) {
    for (std::size_t at = 0; at < round.pairs.size(); ++at) samples.push_back({&round, at});
  }
  return samples;
}

// How many pairs of its round shared the busier of the two uplinks that a sample crossed.
int sharers(const Sample& sample, const std::vector<int>& racks) {
  const auto leaving = [&](int rack) {
    return std::ranges::count_if(sample.round->pairs, [&](const auto& pair) {
      return (racks[pair.first] == rack) != (racks[pair.second] == rack);
    });
  };
  const auto [first, second] = sample.pair();
  return static_cast<int>(std::max(leaving(racks[first]), leaving(racks[second])));
}

// A busy host slows pairs too, but not always the same ones. So slow rounds are timed again, in
// turn with the fastest pair. Returns what that pair usually takes, which is what to judge them by.
double retry_slow_rounds(const Links& links, std::vector<TimedRound>& rounds, Sample fastest) {
  std::vector<double> usual;
  const double yardstick = fastest.seconds();
  const auto is_slow = [&](const TimedRound& round) {
    return std::ranges::max(round.seconds) > kHeldBack * yardstick;
  };
  double spent = 0;
  while (usual.size() < kMaxRetrials && std::ranges::any_of(rounds, is_slow)) {
    if (usual.size() >= kMinRetrials && spent > kRetrialsBudget) break;
    for (TimedRound& round : rounds) {
      if (is_slow(round)) spent += links.time_again(round);
    }
    usual.push_back(links.time(fastest.round->pairs).seconds[fastest.at]);
    spent += kTries * usual.back();
  }
  if (usual.empty()) return yardstick;
  std::ranges::sort(usual);
  return std::max(yardstick, usual[usual.size() / 2]);
}

// `leaders` holds one rank of each node.
void infer_between_nodes(const std::vector<int>& leaders, const RoundTimer& timer,
                         Network& network) {
  const int nodes = static_cast<int>(leaders.size());
  const Links links(leaders, timer);
  std::vector<TimedRound> rounds = time_pairings(links, nodes);
  const std::vector<Sample> samples = samples_of(rounds);
  const Sample fastest = std::ranges::min(samples, {}, &Sample::seconds);
  network.between_nodes = {links.latency(fastest.pair()),
                           links.bandwidth(*fastest.round, fastest.at)};

  const double usual = retry_slow_rounds(links, rounds, fastest);
  const std::vector<int> racks = find_racks(nodes, rounds, usual);
  if (std::ranges::max(racks) == 0) return;
  for (Place& place : network.places) place.rack = racks[place.node];
  const Sample slowest = std::ranges::max(samples, {}, &Sample::seconds);
  network.uplink = {std::max(0.0, links.latency(slowest.pair()) - network.between_nodes.latency),
                    sharers(slowest, racks) * links.bandwidth(*slowest.round, slowest.at)};
}

}  // namespace

Network infer_network(const std::vector<std::string>& hosts, const RoundTimer& timer) {
  if (hosts.empty()) reject("hosts is empty, but must name the machine of each rank");
  Network network;
  std::map<std::string, int> nodes;
  std::vector<int> leaders;
  std::vector<int> neighbours;  // Two ranks of one node.
  for (const std::string& host : hosts) {
    const auto [node, is_new] = nodes.try_emplace(host, static_cast<int>(leaders.size()));
    if (is_new) {
      leaders.push_back(network.ranks());
    } else {
      neighbours = {leaders[node->second], network.ranks()};
    }
    network.places.push_back({.node = node->second});
  }
  if (!neighbours.empty()) network.within_node = link_between(neighbours, timer);
  if (leaders.size() > 1) infer_between_nodes(leaders, timer, network);
  return network;
}

}  // namespace longgrain::machine
