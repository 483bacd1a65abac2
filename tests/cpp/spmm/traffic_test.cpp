// What is counted on the links, against the table in docs/spmm.md and against the model.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "longgrain/comm/threads.hpp"
#include "longgrain/spmm/plan.hpp"
#include "spmm/matrices.hpp"

namespace longgrain::spmm {
namespace {

constexpr Index kSide = 64;
constexpr Index kColumns = 32;
constexpr Machine kMachine{1e-10, 2e-11, 1e-6, 1e-9, 1e-10};

std::vector<Report> reports_of(const Operand<double>& a, Index depth, int ranks, Options options) {
  std::vector<Report> reports(ranks);
  const std::vector<double> ones(depth * kColumns, 1);
  options.threads = 1;
  comm::run_threads(ranks, [&](comm::Communicator& world) {
    Plan<double> plan(world, a, options);
    const Block b = plan.b_block(kColumns);
    std::vector<double> c(plan.c_block(kColumns).size());
    reports[world.rank()] =
        plan.multiply_block(row_major(ones.data(), b.rows(), b.columns()), c, kColumns);
  });
  return reports;
}

comm::Traffic busiest(const std::vector<Report>& reports, Phase Report::* phase) {
  const auto bytes = [&](const Report& report) { return (report.*phase).traffic.bytes_received; };
  return (std::ranges::max(reports, {}, bytes).*phase).traffic;
}

struct Received {
  Index messages = 0;
  Index words = 0;
  Index replicated = 0;
  Index collected = 0;
};

Received by_the_table(Algorithm algorithm, Index p, Index c) {
  constexpr Index kA = kSide * kSide;
  constexpr Index kB = kSide * kColumns;  // And C.
  const Index shifts = (p / (c * c)) - 1;
  const Index team = kB * (c - 1) / p;
  switch (algorithm) {
    case Algorithm::kRing:
    case Algorithm::kColA:
      return {(p / c) - 1, kA - (kA * c / p)};
    case Algorithm::kColAbc:
      return {shifts, shifts * kA * c / p, team / c, team};
    case Algorithm::kInnerAbc:
      return {shifts, shifts * kA * c / p, team, team / c};
    case Algorithm::kSumma: {
      const Index q = std::lround(std::sqrt(p / c));
      const Index broadcasts = std::min(q / c, q - 1);
      return {2 * broadcasts, broadcasts * (kA + kB) * c / p, 0, team};
    }
    default:
      return {p - 1, kB - (kB / p)};
  }
}

// A dense tile has no indices, so its words can be counted exactly.
TEST(SpmmTraffic, MessagesAndWordsAreThoseOfTheTableAndOfTheModel) {
  const std::vector<double> a(kSide * kSide, 1);
  for (const int ranks : {4, 8, 16, 32}) {
    for (const Prediction& grid : predict({kSide, kSide, kColumns}, ranks, kMachine)) {
      if (ranks == 32 && grid.algorithm != Algorithm::kSumma) continue;
      SCOPED_TRACE(testing::Message()
                   << to_string(grid.algorithm) << ' ' << ranks << ' ' << grid.replication);
      const auto reports =
          reports_of(row_major(a.data(), kSide, kSide), kSide, ranks,
                     {.algorithm = grid.algorithm, .replication = grid.replication});
      const Received expected = by_the_table(grid.algorithm, ranks, grid.replication);
      EXPECT_EQ(busiest(reports, &Report::propagate).messages_received, expected.messages);
      EXPECT_EQ(busiest(reports, &Report::propagate).bytes_received, 8 * expected.words);
      EXPECT_EQ(busiest(reports, &Report::replicate).bytes_received, 8 * expected.replicated);
      EXPECT_EQ(busiest(reports, &Report::collect).bytes_received, 8 * expected.collected);
      EXPECT_EQ(grid.bytes, 8 * (expected.words + expected.replicated + expected.collected));
      EXPECT_EQ(grid.messages, expected.messages +
                                   busiest(reports, &Report::replicate).messages_received +
                                   busiest(reports, &Report::collect).messages_received);
    }
  }
}

TEST(SpmmTraffic, TheModelKnowsTheBytesOfASparseMatrix) {
  const auto a = random_sparse<double>(2048, 2048, 4);
  for (const Prediction& grid :
       predict({a.rows, a.columns, kColumns, std::ssize(a.value)}, 8, kMachine)) {
    const auto reports = reports_of(a.view(), a.columns, 8,
                                    {.algorithm = grid.algorithm, .replication = grid.replication});
    Index bytes = 0;
    for (const auto phase : {&Report::replicate, &Report::propagate, &Report::collect}) {
      bytes += busiest(reports, phase).bytes_received;
    }
    EXPECT_NEAR(static_cast<double>(bytes), grid.bytes, 0.08 * grid.bytes)
        << to_string(grid.algorithm);
  }
}

// A band of three, with a full first eighth of its rows if `lopsided`.
SparseMatrix<double, std::int32_t> band(Index side, bool lopsided) {
  SparseMatrix<double, std::int32_t> a{side, side};
  for (Index row = 0; row < side; ++row) {
    const Index reach = lopsided && row < side / 8 ? side : 1;
    for (Index column = std::max<Index>(0, row - reach); column <= std::min(side - 1, row + reach);
         ++column) {
      a.column.push_back(static_cast<std::int32_t>(column));
    }
    a.row_start.push_back(static_cast<std::int32_t>(a.column.size()));
  }
  a.value.assign(a.column.size(), 1);
  return a;
}

TEST(SpmmTraffic, AutoKeepsABandStillAndSendsOnlyItsEdges) {
  const auto a = band(4000, false);
  const auto reports = reports_of(
      a.view(), a.columns, 4,
      {.columns = kColumns, .memory_limit = 5e4, .machine = kMachine, .in_blocks = true});
  EXPECT_EQ(busiest(reports, &Report::propagate).messages_received, 2);
  EXPECT_EQ(busiest(reports, &Report::propagate).bytes_received, 2 * kColumns * 8);
}

TEST(SpmmTraffic, TilesAreBalancedByEntriesAndNotByRows) {
  const auto a = band(512, true);
  const auto reports = reports_of(a.view(), a.columns, 2, {.algorithm = Algorithm::kRing});
  const auto tile_bytes = [&](int rank) {
    return static_cast<double>(reports[rank].propagate.traffic.bytes_sent);
  };
  EXPECT_NEAR(tile_bytes(0) / tile_bytes(1), 1, 0.05);
}

TEST(SpmmModel, MovesAForAWideBAndKeepsItStillForAThinOne) {
  const auto best = [](Index columns) {
    return predict({1 << 20, 1 << 20, columns, 40 << 20}, 256, kMachine)[0];
  };
  EXPECT_EQ(best(1 << 16).algorithm, Algorithm::kColA);
  EXPECT_NE(best(2).algorithm, Algorithm::kColA);
  EXPECT_EQ(replications(Algorithm::kSumma, 64), (std::vector{1, 4}));
  EXPECT_EQ(replications(Algorithm::kColAbc, 48), (std::vector{1, 2, 4}));
  EXPECT_EQ(replications(Algorithm::kColA, 6), (std::vector{1, 2, 3, 6}));
}

TEST(SpmmModel, IdleRanksLeaveASharedCoreToTheOthers) {
  const auto ring = [](Index columns, double crowding) {
    const auto all =
        predict({1000, 1000, columns, 9000}, 8, {.seconds_per_flop = 1, .crowding = crowding});
    return std::ranges::find(all, Algorithm::kRing, &Prediction::algorithm)->seconds;
  };
  EXPECT_DOUBLE_EQ(ring(1, 4), ring(1, 1) / 4);
  EXPECT_DOUBLE_EQ(ring(4, 4), ring(4, 1) / 2);
  EXPECT_DOUBLE_EQ(ring(8, 4), ring(8, 1));
}

TEST(SpmmModel, RanksShareTheLinksOfAProfile) {
  machine::Profile profile{
      .host = {.memory_bandwidth = 1e10},
      .network = {.places = {{0, 0}, {0, 0}, {1, 0}, {1, 0}}, .between_nodes = {1e-5, 1e9}}};
  EXPECT_DOUBLE_EQ(machine_from(profile).seconds_per_byte, 2e-9);
  profile.network.places.push_back({2, 1});
  profile.network.uplink = {2e-5, 1e9};
  EXPECT_DOUBLE_EQ(machine_from(profile).seconds_per_byte, 4e-9);
  EXPECT_DOUBLE_EQ(machine_from(profile).seconds_per_message, 3e-5);
}

}  // namespace
}  // namespace longgrain::spmm
