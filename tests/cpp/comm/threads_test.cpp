#include "longgrain/comm/threads.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <limits>

#include "base/resources.hpp"
#include "comm/ranks.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/machine/probe.hpp"
#include "longgrain/train/gossip.hpp"

namespace longgrain::comm {

void on_ranks(std::initializer_list<int> sizes, const std::function<void(Communicator&)>& body) {
  for (const int size : sizes) run_threads(size, body);
}

namespace {

const Options kNoDeadline{.timeout = std::numeric_limits<double>::infinity()};

template <class Error>
std::string failure_of(int ranks, const std::function<void(Communicator&)>& body) {
  return message_of<Error>([&] { run_threads(ranks, body, kNoDeadline); });
}

TEST(ThreadRanks, TheFirstErrorIsPassedOnAndWakesTheOthers) {
  std::atomic<int> told = 0;
  const auto body = [&](Communicator& group) {
    if (group.rank() == 2) throw std::domain_error("no data");
    EXPECT_EQ(message_of<NetworkError>([&] { group.barrier(); }), "rank 2 failed: no data");
    ++told;
    group.barrier();
  };
  EXPECT_EQ(failure_of<std::domain_error>(4, body), "no data");
  EXPECT_EQ(told, 3);
}

TEST(ThreadRanks, AnAbortInASubgroupEndsAllEvenIfItIsCaught) {
  const auto body = [](Communicator& group) {
    message_of<NetworkError>([&] {
      Communicator alone = group.split(group.rank());
      if (group.rank() == 1) alone.abort("enough");
      group.barrier();
    });
  };
  EXPECT_EQ(failure_of<NetworkError>(3, body), "rank 1 failed: enough");
}

TEST(ThreadRanks, ARankThatHasReturnedIsNotWaitedFor) {
  const auto body = [](Communicator& group) {
    if (group.rank() == 0) group.barrier();
  };
  EXPECT_EQ(failure_of<NetworkError>(2, body), "rank 0 lost rank 1, which has ended or is cut off");
}

TEST(ThreadRanks, AWaitCanBeCancelledAndItsMessageIsWithdrawn) {
  run_threads(1, [](Communicator& group) {
    group.set_options({.cancelled = [] { return true; }});
    const std::array<int, 1> dropped = {1};
    const std::array<int, 1> sent = {2};
    std::array<int, 1> got{};
    EXPECT_THROW(group.send(dropped, 0).wait(), Cancelled);
    Request received = group.receive(got, 0);
    group.send(sent, 0).wait();
    received.wait();
    EXPECT_EQ(got, sent);
  });
}

TEST(ThreadRanks, SixtyFourWorkAndImpossibleCountsAreRefused) {
  run_threads(64, [](Communicator& group) {
    std::array<int, 1> sum = {group.rank()};
    group.split(group.rank() / 8).all_reduce(sum);
    EXPECT_EQ(sum[0], (group.rank() / 8 * 64) + 28);
  });
  EXPECT_THROW(run_threads(0, {}), std::invalid_argument);
  EXPECT_THROW(run_threads(kMaxThreadRanks + 1, {}), std::invalid_argument);
  EXPECT_THROW(run_threads(2, {}, {.timeout = 0}), std::invalid_argument);
}

// Rank r takes steps[r] steps, and then calls `after` with its Gossip still alive.
void gossip_then(Communicator& group, std::array<int, 2> steps,
                 const std::function<void()>& after) {
  std::vector<float> parameters(8);
  train::Gossip<float> gossip(group, {train::TopologyKind::kRing, 2}, parameters);
  for (int step = 0; step < steps[group.rank()]; ++step) gossip.step({}, train::MixOnly());
  after();
}

TEST(ThreadRanks, GossipNamesAPeerThatHasStopped) {
  const auto body = [](Communicator& group) { gossip_then(group, {5, 2}, [] {}); };
  EXPECT_EQ(failure_of<NetworkError>(2, body), "rank 0 lost rank 1, which has ended or is cut off");
}

TEST(ThreadRanks, AnErrorDoesNotWaitForTheExchangeUnderWay) {
  const auto body = [](Communicator& group) {
    gossip_then(group, {1, 0}, [&] {
      if (group.rank() == 0) throw std::domain_error("no data");
      group.barrier();
    });
  };
  EXPECT_EQ(failure_of<std::domain_error>(2, body), "no data");
}

TEST(ThreadRanks, AGossipStepCanBeCancelled) {
  const auto body = [](Communicator& group) {
    std::vector<float> parameters(8);
    bool stop = false;
    group.set_options({kNoDeadline.timeout, [&] { return stop; }});
    train::Gossip<float> gossip(group, {train::TopologyKind::kRing, 2}, parameters);
    if (group.rank() == 1) group.barrier();
    stop = true;
    for (int step = 0; step < 2; ++step) gossip.step({}, train::MixOnly());
  };
  EXPECT_EQ(failure_of<Cancelled>(2, body), Cancelled().what());
}

TEST(Probe, AProcessAloneHasAllItsCoresAndNoLinks) {
  const auto [host, network] = machine::probe();
  EXPECT_EQ(host.cores, available_cores());
  EXPECT_EQ(network.ranks(), 1);
  EXPECT_EQ(network.within_node.seconds(1e9), 0);
}

}  // namespace
}  // namespace longgrain::comm
