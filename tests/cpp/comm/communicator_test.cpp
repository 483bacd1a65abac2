#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/resources.hpp"
#include "base/scramble.hpp"
#include "comm/ranks.hpp"
#include "longgrain/machine/probe.hpp"

namespace longgrain::comm {
namespace {

using Integers = std::vector<std::int64_t>;

Integers counting(std::int64_t size, std::int64_t first) {
  Integers values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST(CommOnThreadsOrMpi, MessagesMatchByTagAndKeepTheirOrder) {
  on_ranks({1, 2, 3}, [](Communicator& group) {
    const int next = (group.rank() + 1) % group.size();
    const int previous = (group.rank() + group.size() - 1) % group.size();
    const std::array<Integers, 3> sent = {counting(50'000, group.rank()), Integers(), Integers{7}};
    std::array<Integers, 3> got = {Integers(50'000), Integers(), Integers(1)};
    const Traffic before = group.traffic();
    std::array requests = {group.send(sent[0], next),
                           group.send(sent[1], next),
                           group.send(sent[2], next, Communicator::kMaxTag),
                           group.receive(got[2], previous, Communicator::kMaxTag),
                           group.receive(got[0], previous),
                           group.receive(got[1], previous)};
    EXPECT_EQ(group.traffic() - before, (Traffic{3, 400'008, 3, 400'008}));
    group.barrier();  // Whose messages must not meet these.
    for (Request& request : requests) request.wait();
    EXPECT_EQ(got, (std::array{counting(50'000, previous), Integers(), Integers{7}}));
  });
}

TEST(CommOnThreadsOrMpi, NoRankLeavesABarrierEarlyAndTestDoesNotBlock) {
  on_ranks({2, 4, 5}, [](Communicator& group) {
    std::array<int, 1> word = {group.rank()};
    Request received;
    if (group.rank() == 0) {
      received = group.receive(word, group.size() - 1);
      EXPECT_FALSE(received.test());
    }
    group.barrier();
    if (group.rank() == group.size() - 1) group.send(word, 0).wait();
    while (!received.test()) continue;
    EXPECT_EQ(word[0], group.rank() == 0 ? group.size() - 1 : group.rank());
  });
}

TEST(CommOnThreadsOrMpi, BroadcastsFromAnyRootAndGathers) {
  on_ranks({1, 2, 3, 4, 7, 16}, [](Communicator& group) {
    for (int root = 0; root < group.size(); ++root) {
      Integers values = counting(5, group.rank());
      group.broadcast(values, root);
      EXPECT_EQ(values, counting(5, root));
    }
    EXPECT_EQ(group.all_gather<std::int64_t>(group.rank() + 10), counting(group.size(), 10));
    EXPECT_EQ(group.nodes(), std::vector<int>(group.size(), 0));
  });
}

TEST(CommOnThreadsOrMpi, AllReducesSmallAndLargeArrays) {
  on_ranks({1, 2, 3, 4, 7}, [](Communicator& group) {
    const std::int64_t ranks = group.size();
    for (const int size : {0, 1, 5, 10'007}) {
      const auto reduced = [&](Reduction reduction) {
        Integers values = counting(size, group.rank());
        group.all_reduce(values, reduction);
        return values;
      };
      Integers sums = counting(size, 0);
      for (std::int64_t& sum : sums) sum = (sum * ranks) + (ranks * (ranks - 1) / 2);
      EXPECT_EQ(reduced(Reduction::kSum), sums);
      EXPECT_EQ(reduced(Reduction::kMin), counting(size, 0));
      EXPECT_EQ(reduced(Reduction::kMax), counting(size, ranks - 1));
    }
  });
}

TEST(CommOnThreadsOrMpi, AllReduceGivesEveryRankTheSameBitsForTheLeastTraffic) {
  on_ranks({3, 4}, [](Communicator& group) {
    std::vector<float> values(12'000);
    for (int at = 0; at < 12'000; ++at) {
      values[at] = static_cast<float>(scrambled_fraction((at * 8) + group.rank()));
    }
    const Traffic before = group.traffic();
    group.all_reduce(values);
    const std::int64_t messages = std::int64_t{2} * (group.size() - 1);
    const std::int64_t bytes = messages * 48'000 / group.size();
    EXPECT_EQ(group.traffic() - before, (Traffic{messages, bytes, messages, bytes}));
    std::vector<float> first = values;
    group.broadcast(first, 0);
    EXPECT_EQ(values, first);

    for (const Reduction reduction : {Reduction::kMin, Reduction::kMax}) {
      std::array<double, 4> spoilt{};
      spoilt[group.rank()] = NAN;
      group.all_reduce(spoilt, reduction);
      EXPECT_EQ(std::ranges::count_if(spoilt, [](double x) { return std::isnan(x); }),
                group.size());
    }
  });
}

TEST(CommOnThreadsOrMpi, ScattersAndGathersUnevenBlocks) {
  on_ranks({1, 2, 4, 5}, [](Communicator& group) {
    const Integers counts = counting(group.size(), 0);  // Rank 0's block is empty.
    const std::int64_t total = std::reduce(counts.begin(), counts.end());
    Integers values = counting(total, group.rank());
    group.reduce_scatter(values, counts, Reduction::kMax);
    group.all_gather(values, counts);
    EXPECT_EQ(values, counting(total, group.size() - 1));
  });
}

TEST(CommOnThreadsOrMpi, SplitsByColourAndKeyAndKeepsMessagesApart) {
  on_ranks({4, 7}, [](Communicator& group) {
    Communicator half = group.split(group.rank() % 2, -group.rank());
    std::vector<int> members;
    for (int rank = group.size() - 1; rank >= 0; --rank) {
      if (rank % 2 == group.rank() % 2) members.push_back(rank);
    }
    const Traffic before = group.traffic();
    EXPECT_EQ(half.all_gather(group.rank()), members);
    EXPECT_EQ(group.traffic() - before, half.traffic());

    Communicator twin = half.split(0);
    const std::array<int, 2> sent = {1, 2};
    std::array<int, 2> got{};
    std::array requests = {half.send(std::span(sent).first(1), half.rank()),
                           twin.send(std::span(sent).last(1), twin.rank()),
                           twin.receive(std::span(got).last(1), twin.rank()),
                           half.receive(std::span(got).first(1), half.rank())};
    for (Request& request : requests) request.wait();
    EXPECT_EQ(got, sent);
  });
}

TEST(CommOnThreadsOrMpi, ALateRankIsNamedAsTheJobNumbersIt) {
  on_ranks({3}, [](Communicator& group) {
    Communicator reversed = group.split(0, -group.rank());
    reversed.set_options({.timeout = 0.02});
    std::array<double, 1> value{};
    if (group.rank() == 0) {
      EXPECT_EQ(message_of<NetworkError>([&] { reversed.receive(value, 0).wait(); }),
                "rank 0 waited 0.02 s for rank 2 to send 8 bytes");
    }
    group.barrier();
  });
}

TEST(CommOnThreadsOrMpi, AMessageOfAnotherSizeIsABug) {
  on_ranks({2}, [](Communicator& group) {
    for (const int sent : {1, 3}) {
      Integers values(group.rank() == 0 ? sent : 2);
      if (group.rank() == 0) {
        group.send(values, 1).wait();
      } else {
        EXPECT_EQ(message_of<std::logic_error>([&] { group.receive(values, 0).wait(); }),
                  "rank 1 expected 16 bytes from rank 0, which sent a message of another size");
      }
    }
  });
}

TEST(CommOnThreadsOrMpi, RefusesBadArguments) {
  on_ranks({2}, [](Communicator& group) {
    Integers values(3);
    const auto refusal = message_of<std::invalid_argument>;
    EXPECT_EQ(refusal([&] { group.send(values, 2).wait(); }), "to is 2, but must be from 0 to 1");
    EXPECT_EQ(refusal([&] { group.receive(values, 0, -1).wait(); }),
              "tag is -1, but must be from 0 to 32766");
    EXPECT_EQ(refusal([&] { group.broadcast(values, -1); }), "root is -1, but must be from 0 to 1");
    for (const Integers& counts : {Integers{3}, {1, 1}, {2, 2}, {4, -1}}) {
      EXPECT_TRUE(refusal([&] { group.all_gather(values, counts); }).starts_with("counts"));
    }
    EXPECT_TRUE(refusal([&] { group.set_options({.timeout = NAN}); }).starts_with("timeout"));
  });
}

TEST(Probe, GivesEveryRankTheSameProfile) {
  on_ranks({3}, [](Communicator& group) {
    const auto [host, network] = machine::probe(group);
    EXPECT_EQ(network.places, std::vector<machine::Place>(3));
    EXPECT_GE(host.cores, 1);
    EXPECT_LE(host.cores, available_cores());
    EXPECT_FALSE(host.instruction_set.empty());
    EXPECT_TRUE(std::isinf(network.between_nodes.bandwidth));
    for (const double figure :
         {host.memory_bandwidth, network.within_node.latency, network.within_node.bandwidth}) {
      EXPECT_TRUE(std::isfinite(figure) && figure > 0);
      EXPECT_EQ(group.all_gather(figure), std::vector(3, figure));
    }
  });
}

}  // namespace
}  // namespace longgrain::comm
