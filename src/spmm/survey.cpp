#include "spmm/survey.hpp"

#include <numeric>

#include "base/sparse_checks.hpp"
#include "comm/together.hpp"
#include "spmm/checks.hpp"

namespace longgrain::spmm {
namespace {

// Shards are left as they came if the fullest has no more than this times the mean.
constexpr double kTolerableImbalance = 1.2;

struct Outline {
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;
  Index dense = 0;
};

template <class T>
Outline checked_outline(MatrixView<T> a, Pulse& /*pulse*/) {
  check_dense(a, "A");
  return {a.rows, a.columns, a.rows * a.columns, 1};
}

template <class T, class Integer>
Outline checked_outline(const SparseView<T, Integer>& a, Pulse& pulse) {
  check_row_starts(a, "A");
  pulse.for_each_entry(a.row_start.data(), {0, a.rows},
                       [&](Index row, Index entry) { check_column(a, row, entry); });
  return {a.rows, a.columns, a.row_start[a.rows] - a.row_start[0], 0};
}

std::string describe(const Outline& a) {
  return concat(a.rows, " x ", a.columns,
                a.dense != 0 ? " and dense" : concat(" with ", a.entries, " entries"));
}

void check_alike(const std::vector<Outline>& outlines, bool sharded) {
  const Outline& first = outlines[0];
  for (Index rank = 1; rank < std::ssize(outlines); ++rank) {
    const Outline& other = outlines[rank];
    if (other.columns != first.columns || other.dense != first.dense ||
        (!sharded && (other.rows != first.rows || other.entries != first.entries))) {
      reject("A is ", describe(first), " on rank 0 and ", describe(other), " on rank ", rank,
             sharded ? ", but its shards must be equally wide, and all sparse or all dense"
                     : ", but must be the same on all ranks unless it is sharded");
    }
  }
}

// With no counts, a dense matrix is cut evenly.
template <class T>
void count(MatrixView<T> /*a*/, Range /*rows*/, Index /*first_row*/, Survey& /*survey*/,
           Pulse& /*pulse*/) {}

template <class T, class Integer>
void count(const SparseView<T, Integer>& a, Range rows, Index first_row, Survey& survey,
           Pulse& pulse) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    survey.rows.add(first_row + row, a.row_start[row + 1] - a.row_start[row]);
  }
  pulse.for_each_entry(a.row_start.data(), rows,
                       [&](Index /*row*/, Index entry) { survey.columns.add(a.column[entry], 1); });
}

}  // namespace

Histogram::Histogram(Index items, int ranks) : items_(items) {
  const Index most_runs = std::max<Index>(16384, Index{64} * ranks);
  const auto runs = [&] { return static_cast<Index>(static_cast<std::uint64_t>(items) >> shift_); };
  while (runs() > most_runs) ++shift_;
  counts_.resize(runs() + 1);
}

Cuts Histogram::greedy_cuts(Index pieces) const {
  constexpr Index kEntryWeight = 16;  // Empty rows weigh a little too, so that they spread out.
  std::vector<Index> entries_before(counts_.size() + 1);
  std::inclusive_scan(counts_.begin(), counts_.end(), entries_before.begin() + 1);
  const auto first_item = [&](std::uint64_t run) {
    return std::min(items_, static_cast<Index>(run << shift_));
  };
  const Cuts runs = Cuts::greedy(std::ssize(counts_), pieces, [&](Index run) {
    return (kEntryWeight * entries_before[run]) + first_item(run);
  });
  std::vector<Index> starts{0};
  for (Index piece = 0; piece < pieces; ++piece) starts.push_back(first_item(runs[piece].end));
  return Cuts(starts);
}

Schedule Survey::schedule(const Grid& grid) const {
  if (grid.algorithm != Algorithm::kStationary) {
    return {grid, rows.greedy_cuts(grid.row_pieces), columns.greedy_cuts(grid.depth_pieces)};
  }
  const Cuts own = shards_are_balanced ? shards : rows.greedy_cuts(grid.ranks);
  // If A is square, B is cut alike: then a band stays at home, and C can be the next B.
  const auto evenly = [](Index item) { return item; };
  const bool square = rows.items() == columns.items();
  return {grid, own, square ? own : Cuts::greedy(columns.items(), grid.ranks, evenly)};
}

template <class T>
Survey survey_of(comm::Communicator& communicator, const Operand<T>& a, bool sharded,
                 Pulse& pulse) {
  Outline own;
  comm::together(communicator, [&] {
    own = std::visit([&](const auto& matrix) { return checked_outline(matrix, pulse); }, a);
  });
  const std::vector<Outline> outlines = communicator.all_gather(own);
  check_alike(outlines, sharded);

  const int ranks = communicator.size();
  Survey survey{.sharded = sharded, .dense = own.dense != 0, .entries = own.entries};
  Index rows = own.rows;
  Range counted = Range{0, rows}.piece(communicator.rank(), ranks);
  Index first_row = 0;
  if (sharded) {
    std::vector<Index> sizes;
    Index fullest = 0;
    survey.entries = 0;
    for (const Outline& shard : outlines) {
      sizes.push_back(shard.rows);
      fullest = std::max(fullest, shard.entries);
      survey.entries += shard.entries;
    }
    survey.shards = Cuts::of_sizes(sizes);
    survey.shards_are_balanced = static_cast<double>(fullest) * ranks <=
                                 kTolerableImbalance * static_cast<double>(survey.entries);
    rows = survey.shards.total();
    counted = {0, own.rows};
    first_row = survey.shards[communicator.rank()].begin;
  }
  survey.rows = Histogram(rows, ranks);
  survey.columns = Histogram(own.columns, ranks);
  if (survey.dense || ranks == 1) return survey;
  std::visit([&](const auto& matrix) { count(matrix, counted, first_row, survey, pulse); }, a);
  communicator.all_reduce(survey.rows.counts());
  communicator.all_reduce(survey.columns.counts());
  return survey;
}

template Survey survey_of(comm::Communicator&, const Operand<float>&, bool, Pulse&);
template Survey survey_of(comm::Communicator&, const Operand<double>&, bool, Pulse&);

}  // namespace longgrain::spmm
