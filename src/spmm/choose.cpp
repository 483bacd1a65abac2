#include "spmm/choose.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/monitor.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "comm/together.hpp"
#include "longgrain/base/errors.hpp"
#include "spmm/column_set.hpp"

namespace longgrain::spmm {
namespace {

// Adds to `needs` the rows of B that kStationary would send this rank, and how many ranks would.
template <class T>
void count_remote(MatrixView<T> /*a*/, Range /*rows*/, const Cuts& owners, int self,
                  std::array<Index, 2>& needs, Pulse& /*pulse*/) {
  needs = {owners.total() - owners[self].size(), owners.pieces() - 1};
}

template <class T, class Integer>
void count_remote(const SparseView<T, Integer>& a, Range rows, const Cuts& owners, int self,
                  std::array<Index, 2>& needs, Pulse& pulse) {
  ColumnSet read(a.columns);
  pulse.for_each_entry(a.row_start.data(), rows,
                       [&](Index /*row*/, Index entry) { read.insert(a.column[entry]); });
  Index owner = -1;
  for (const Index row : read.list()) {
    if (row >= owners[self].begin && row < owners[self].end) continue;
    ++needs[0];
    if (owner >= 0 && row < owners[owner].end) continue;
    owner = owners.piece_of(row);
    ++needs[1];
  }
}

template <class T>
Workload workload_of(comm::Communicator& communicator, const Operand<T>& a, const Survey& survey,
                     const Options& options, Pulse& pulse) {
  const int self = communicator.rank();
  const Schedule still = survey.schedule({Algorithm::kStationary, communicator.size(), 1});
  const Range rows = survey.sharded ? Range{0, survey.shards[self].size()} : still.rows()[self];
  std::array<Index, 2> needs{};
  comm::together(communicator, [&] {
    std::visit(
        [&](const auto& matrix) { count_remote(matrix, rows, still.depth(), self, needs, pulse); },
        a);
  });
  communicator.all_reduce(needs, comm::Reduction::kMax);

  Workload workload{
      .rows = survey.rows.items(),
      .depth = survey.columns.items(),
      .columns = options.columns,
      .value_bytes = sizeof(T),
      .layout = options.in_blocks ? Layout::kBlocks : options.layout,
      // A rank that has all of A cuts out its tile, and nothing is sent.
      .products = survey.sharded ? options.products : std::numeric_limits<double>::infinity()};
  if (!survey.dense) workload.nonzeros = survey.entries;
  // Shards that must be cut afresh say little, so then the entries are taken to lie at random.
  if (!survey.sharded || survey.shards_are_balanced) {
    workload.remote_rows = needs[0];
    workload.neighbours = static_cast<int>(needs[1]);
  }
  return workload;
}

std::string list_of(const std::vector<int>& numbers) {
  std::string text = concat(numbers[0]);
  for (std::size_t at = 1; at < numbers.size(); ++at) {
    text += concat(at + 1 < numbers.size() ? ", " : " or ", numbers[at]);
  }
  return text;
}

void check_memory(double needed, double limit, std::string_view qualifier) {
  if (needed <= limit) return;
  throw OutOfMemory(concat("the product needs ", qualifier, describe_bytes(needed),
                           " on each rank, but memory_limit is ", describe_bytes(limit),
                           "; use more ranks, or fewer columns of B at a time"));
}

}  // namespace

void require_within(double limit, const Grid& grid, const Workload& workload) {
  for (const Prediction& one : predict(workload, grid.ranks, Machine{})) {
    if (one.algorithm == grid.algorithm && one.replication == grid.copies) {
      check_memory(one.memory, limit, "(with A placed as it is) ");
    }
  }
}

bool leaves_a_choice(Algorithm algorithm, std::optional<int> replication, int ranks) {
  const std::vector<int> usable = replications(algorithm, ranks);
  if (usable.empty()) {
    reject("summa cannot run on ", ranks, " ranks: it needs q x q x c of them with c at most q, ",
           "such as 4, 8, 9 or 16");
  }
  if (replication && !std::ranges::binary_search(usable, *replication)) {
    reject("replication is ", *replication, ", but for ", to_string(algorithm), " on ", ranks,
           ranks == 1 ? " rank" : " ranks", " must be ", list_of(usable));
  }
  return ranks > 1 && (algorithm == Algorithm::kAuto || (!replication && usable.size() > 1));
}

void check_options(comm::Communicator& communicator, const Options& options, int value_bytes) {
  comm::together(communicator, [&] {
    const Controls controls{.threads = options.threads};
    const Monitor checks_threads(controls);
    leaves_a_choice(options.algorithm, options.replication, communicator.size());
    std::ignore = predict({.columns = options.columns, .products = options.products}, 1,
                          options.machine.value_or(Machine{}));
    if (const double limit = options.memory_limit.value_or(1); std::isnan(limit) || limit <= 0) {
      reject("memory_limit is ", limit, ", but must be a positive number of bytes");
    }
  });
  constexpr std::array kNames = {"the value type", "algorithm", "replication",  "layout", "columns",
                                 "products",       "in_blocks", "memory_limit", "machine"};
  const auto all = communicator.all_gather(std::array<double, kNames.size()>{
      static_cast<double>(value_bytes), static_cast<double>(options.algorithm),
      static_cast<double>(options.replication.value_or(0)), static_cast<double>(options.layout),
      static_cast<double>(options.columns), options.products, options.in_blocks ? 1.0 : 0.0,
      options.memory_limit.value_or(0), options.machine ? 1.0 : 0.0});
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const auto differs = std::ranges::mismatch(all[0], all[rank]).in1 - all[0].begin();
    if (differs < std::ssize(kNames)) {
      reject(kNames[differs], " differs between ranks 0 and ", rank,
             ", but must be the same on all");
    }
  }
}

template <class T>
Choice choose_grid(comm::Communicator& communicator, const Operand<T>& a, const Survey& survey,
                   const Options& options, int ranks_on_node, Pulse& pulse) {
  const int ranks = communicator.size();
  const bool has_choice = leaves_a_choice(options.algorithm, options.replication, ranks);
  const Algorithm named = ranks == 1 && options.algorithm == Algorithm::kAuto
                              ? Algorithm::kStationary
                              : options.algorithm;
  if (!has_choice && !options.memory_limit) {
    return {{named, ranks, options.replication.value_or(replications(named, ranks)[0])}, {}};
  }

  Machine machine = options.machine.value_or(Machine{});
  if (has_choice && !options.machine) machine = measure_machine(communicator, options.threads);
  const Workload workload = workload_of(communicator, a, survey, options, pulse);
  std::vector<Prediction> allowed = predict(workload, ranks, machine);
  std::erase_if(allowed, [&](const Prediction& one) {
    return (named != Algorithm::kAuto && one.algorithm != named) ||
           one.replication != options.replication.value_or(one.replication);
  });
  const double free = available_bytes(ranks_on_node);
  const double limit =
      std::ranges::min(communicator.all_gather(options.memory_limit.value_or(free)));
  auto best =
      std::ranges::find_if(allowed, [&](const Prediction& one) { return one.memory <= limit; });
  if (best == allowed.end()) best = std::ranges::min_element(allowed, {}, &Prediction::memory);
  // Rank 0 decides, since the ranks' machines, or their rounding, may differ.
  const Prediction chosen = communicator.all_gather(*best)[0];
  if (options.memory_limit) check_memory(chosen.memory, limit, "at least ");
  return {{chosen.algorithm, ranks, chosen.replication}, workload};
}

template Choice choose_grid(comm::Communicator&, const Operand<float>&, const Survey&,
                            const Options&, int, Pulse&);
template Choice choose_grid(comm::Communicator&, const Operand<double>&, const Survey&,
                            const Options&, int, Pulse&);

}  // namespace longgrain::spmm
