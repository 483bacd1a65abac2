#include "hub/survey.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/scramble.hpp"
#include "hub/shares.hpp"
#include "hub/sites.hpp"

namespace longgrain::hub {
namespace {

constexpr double kGigabit = 125e6;

std::vector<Card> cards(int count) {
  std::vector<Card> members(count);
  for (int at = 0; at < count; ++at) {
    members[at] = {.id = at + MemberId{1}, .rank = at, .host = std::to_string(at)};
  }
  return members;
}

// Hosts dealt to racks in turn, behind rate limiters, on a machine that jitters and stalls.
struct Simulated {
  std::vector<Card> members;
  std::vector<int> racks;
  std::vector<double> rates;
  double uplink = kGigabit;
  std::uint64_t draws = 0;
  double spent = 0;

  Simulated(int hosts, int rack_count, double rate = kGigabit)
      : members(cards(hosts)), racks(hosts), rates(hosts, rate) {
    for (int host = 0; host < hosts; ++host) racks[host] = host % rack_count;
  }

  [[nodiscard]] double rate(const machine::Round& round, int first, int second) const {
    double least = std::min(rates[first], rates[second]);
    if (racks[first] == racks[second]) return least;
    for (const int rack : {racks[first], racks[second]}) {
      const auto crossing = std::ranges::count_if(round, [&](auto pair) {
        return (racks[pair.first] == rack) != (racks[pair.second] == rack);
      });
      least = std::min(least, uplink / crossing);
    }
    return least;
  }

  std::vector<double> time(const machine::Round& round, std::int64_t bytes, int repeats) {
    EXPECT_LE(bytes, machine::kMaxProbeBytes);
    std::vector<double> seconds;
    std::set<int> busy;
    for (const auto& [first, second] : round) {
      EXPECT_TRUE(busy.insert(first).second && busy.insert(second).second);
      const double held = std::max(0.0, static_cast<double>(bytes) - 5e5);
      const double stall = scrambled_below(draws++, 30) == 0 ? 0.03 : 0;
      const double jitter = 1 + (0.15 * scrambled_fraction(draws++));
      seconds.push_back(1e-4 + (held / rate(round, first, second) * jitter) + (stall / repeats));
    }
    spent += repeats * std::ranges::max(seconds);
    return seconds;
  }

  // The speeds that a layout would go by.
  std::vector<double> run(bool seek_racks = true) {
    survey(members, seek_racks, [&](const auto&... question) { return time(question...); });
    return relative_speeds(members, workers_of(members));
  }
};

TEST(Survey, IsWorthItOnlyAmongSeveralHosts) {
  std::vector<Card> members = cards(3);
  EXPECT_TRUE(worth_surveying({}, members));
  EXPECT_FALSE(worth_surveying({.options = {.probe = false}}, members));
  members[2].host = members[0].host;
  EXPECT_FALSE(worth_surveying({}, members));
}

TEST(Survey, FindsNothingOnAFlatNetworkAndIsSoonDone) {
  for (const int hosts : {3, 4, 5, 8, 33, 256}) {
    Simulated network(hosts, 1);
    EXPECT_EQ(network.run(), std::vector(hosts, 1.0));
    EXPECT_EQ(racks_of(network.members), network.racks) << hosts;
    EXPECT_NEAR(network.members[0].bandwidth / kGigabit, 1, 0.25);
    EXPECT_LT(network.spent, hosts <= 8 ? 2 : 5) << hosts;
  }
}

TEST(Survey, TellsAnUplinkFromASlowHost) {
  for (const auto& [hosts, racks] : {std::pair{4, 2}, {8, 2}, {12, 3}}) {
    for (const double rate : {kGigabit, 10 * kGigabit}) {
      Simulated network(hosts, racks, rate);
      EXPECT_EQ(network.run(), std::vector(hosts, 1.0)) << hosts << " at " << rate;
      EXPECT_EQ(racks_of(network.members), network.racks) << hosts << " at " << rate;
      EXPECT_EQ(network.run(false), std::vector(hosts, 1.0));
      EXPECT_EQ(racks_of(network.members), network.racks);
    }
  }
}

TEST(Survey, TellsASlowHostFromARack) {
  for (const int hosts : {3, 4, 8}) {
    for (int slow = 0; slow < hosts; ++slow) {
      Simulated network(hosts, 1);
      network.rates[slow] /= 10;
      std::vector<double> speeds = network.run();
      EXPECT_LT(std::exchange(speeds[slow], 1), 0.26);
      EXPECT_EQ(speeds, std::vector(hosts, 1.0));
      EXPECT_EQ(racks_of(network.members), network.racks);
      EXPECT_LT(network.spent, 3);
    }
  }
}

TEST(Survey, KeepsTheRacksWhenAHostTurnsSlow) {
  for (const int hosts : {4, 8}) {
    for (const bool seek_racks : {false, true}) {
      Simulated network(hosts, 2);
      network.run();
      network.rates[1] /= 10;
      std::vector<double> speeds = network.run(seek_racks);
      EXPECT_LT(std::exchange(speeds[1], 1), 0.26);
      EXPECT_EQ(speeds, std::vector(hosts, 1.0));
      EXPECT_EQ(racks_of(network.members), network.racks);
    }
  }
}

TEST(Survey, TimesOneMemberOfEachHostAndNoneThatRetires) {
  std::vector<Card> members = cards(5);
  members[1].host = members[0].host;
  members[4].retiring = true;
  std::set<int> timed;
  survey(members, true, [&](const machine::Round& round, std::int64_t bytes, int /*repeats*/) {
    for (const auto& [first, second] : round) timed.insert({first, second});
    return std::vector(round.size(), static_cast<double>(bytes) / kGigabit);
  });
  EXPECT_EQ(timed, (std::set{0, 2, 3}));
  EXPECT_DOUBLE_EQ(members[1].bandwidth, kGigabit);
}

struct Watched {
  std::vector<Card> members = cards(3);
  Watch watch;
  double now = 0;

  Watched() { restart(); }
  void restart() { watch.restart(members, now); }

  // One step a second. Returns how many it took to be asked for a survey, or 0.
  int steps(int count, double seconds) {
    for (int step = 1; step <= count; ++step) {
      if (watch.note(seconds, ++now)) return step;
    }
    return 0;
  }
};

TEST(Watch, AsksOnlyWhenStepsStaySlower) {
  Watched job;
  EXPECT_EQ(job.steps(1, 5) + job.steps(500, 0.1), 0);
  EXPECT_EQ(job.steps(2, 9) + job.steps(50, 0.13), 0);
  EXPECT_EQ(job.steps(50, 0.2), 3);

  Watched quick;
  EXPECT_EQ(quick.steps(10, 0.001) + quick.steps(50, 0.01), 0);
}

TEST(Watch, BacksOffUntilASurveyFindsSomething) {
  Watched job;
  const auto steps_to_ask = [&] {
    job.restart();
    const int first = job.steps(3, 0.1);
    return first + job.steps(10'000, 1);
  };
  const int first = steps_to_ask();
  const int second = steps_to_ask();
  EXPECT_GT(second, 2 * first);
  EXPECT_GT(steps_to_ask(), 2 * second);
  job.members[0].rack = 1;
  EXPECT_EQ(steps_to_ask(), first);
}

TEST(Watch, LooksAgainWhileAHostIsSlow) {
  Watched job;
  for (Card& card : job.members) card.bandwidth = card.rank == 0 ? 10 : 100;
  job.restart();
  EXPECT_EQ(job.steps(1000, 0.1), 60);
  job.restart();
  EXPECT_EQ(job.steps(1000, 0.1), 120);
  job.members[0].bandwidth = 100;
  job.restart();
  EXPECT_EQ(job.steps(10'000, 0.1), 0);
}

}  // namespace
}  // namespace longgrain::hub
