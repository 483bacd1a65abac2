#include "longgrain/spmm/plan.hpp"

#include <gtest/gtest.h>

#include <array>

#include "comm/ranks.hpp"
#include "longgrain/base/errors.hpp"
#include "spmm/dense_blocks.hpp"
#include "spmm/matrices.hpp"
#include "spmm/tile.hpp"

namespace longgrain::spmm {
namespace {

using comm::Communicator;
using comm::message_of;
using comm::on_ranks;

constexpr Machine kMachine{1e-10, 2e-11, 1e-6, 1e-9, 1e-10};

// Shards of very different sizes, with none at all on the first of many ranks.
Range uneven_shard(Index rows, Index rank, Index ranks) {
  const auto start = [&](Index of) { return rows * of * of / (ranks * ranks); };
  return {start(rank), start(rank + 1)};
}

template <class T>
struct Problem {
  Problem(Index rows, Index depth, Index columns)
      : a(random_sparse<T>(rows, depth, 3)),
        dense(to_dense(a)),
        values(random_values<T>(depth * columns, 1)),
        b(rows % 2 == 0 ? row_major(values.data(), depth, columns)
                        : column_major(values.data(), depth, columns)),
        c(plain_product(a, b)) {}

  [[nodiscard]] Operand<T> rows_of_a(Range rows, bool as_dense) const {
    if (as_dense) return part_of(row_major(dense.data(), a.rows, a.columns), rows, {0, a.columns});
    SparseView<T, std::int32_t> view = a.view();
    view.rows = rows.size();
    view.row_start = view.row_start.subspan(rows.begin, rows.size() + 1);
    return view;
  }

  [[nodiscard]] std::vector<T> part_of_c(Range rows, Range columns) const {
    std::vector<T> part(rows.size() * columns.size());
    copy_block(part_of(row_major(c.data(), a.rows, b.columns), rows, columns),
               {part.data(), columns.size()});
    return part;
  }

  // One plan, used in its own layout and then in blocks.
  void check(Communicator& world, const Options& options, bool as_dense) const {
    SCOPED_TRACE(testing::Message()
                 << to_string(options.algorithm) << " p=" << world.size()
                 << " c=" << options.replication.value_or(0) << " rows=" << a.rows);
    const bool sharded = options.layout == Layout::kRows;
    const Range rows =
        sharded ? uneven_shard(a.rows, world.rank(), world.size()) : Range{0, a.rows};
    const Range depth =
        Range{0, b.rows}.piece(sharded ? world.rank() : 0, sharded ? world.size() : 1);
    Plan<T> plan(world, rows_of_a(rows, as_dense), options);
    std::vector<T> product(rows.size() * b.columns, 99);
    plan.multiply(part_of(b, depth, {0, b.columns}), product);
    EXPECT_EQ(product, part_of_c(rows, {0, b.columns}));

    const Block from = plan.b_block(b.columns);
    const Block to = plan.c_block(b.columns);
    product.assign(to.size(), 99);
    plan.multiply_block(
        part_of(b, {from.first_row, from.end_row}, {from.first_column, from.end_column}), product,
        b.columns);
    EXPECT_EQ(product, part_of_c({to.first_row, to.end_row}, {to.first_column, to.end_column}));
    std::array<Index, 2> covered{from.size(), to.size()};
    world.all_reduce(covered);
    EXPECT_EQ(covered, (std::array{b.rows * b.columns, a.rows * b.columns}));
  }

  SparseMatrix<T, std::int32_t> a;
  std::vector<T> dense;
  std::vector<T> values;
  MatrixView<T> b;
  std::vector<T> c;
};

template <class Check>
void for_each_grid(int ranks, const Check& check) {
  for (const Prediction& grid : predict({}, ranks, {})) {
    check(Options{.algorithm = grid.algorithm, .replication = grid.replication, .threads = 1});
  }
}

TEST(SpmmThreadRanks, EveryGridGivesTheProductInEveryLayout) {
  const Problem<double> problem(37, 29, 19);
  on_ranks({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18}, [&](Communicator& world) {
    for_each_grid(world.size(), [&](Options options) {
      if (world.size() % 8 == 0) problem.check(world, options, false);
      options.layout = Layout::kRows;
      problem.check(world, options, false);
    });
  });
}

TEST(SpmmRanks, EveryGridOf64RanksGivesTheProduct) {
  const Problem<float> problem(150, 131, 70);
  on_ranks({64}, [&](Communicator& world) {
    for_each_grid(world.size(), [&](Options options) {
      options.layout = Layout::kRows;
      problem.check(world, options, false);
    });
  });
}

TEST(SpmmRanks, TakesAnyShapeSparseOrDense) {
  for (const auto& [rows, depth, columns] : std::vector<std::array<Index, 3>>{
           {0, 5, 3}, {5, 0, 3}, {5, 3, 0}, {1, 1, 1}, {2, 40, 1}, {41, 2, 9}, {24, 24, 24}}) {
    const Problem<float> problem(rows, depth, columns);
    on_ranks({4, 8}, [&](Communicator& world) {
      for_each_grid(world.size(), [&](Options options) {
        if (world.size() == 8 && options.algorithm != Algorithm::kSumma) return;
        for (const Layout layout : {Layout::kWhole, Layout::kRows}) {
          options.layout = layout;
          for (const bool as_dense : {false, true}) problem.check(world, options, as_dense);
        }
      });
    });
  }
}

TEST(SpmmRanks, AutoWorksOnAnyNumberOfRanks) {
  const Problem<double> problem(30, 31, 8);
  on_ranks({3},
           [&](Communicator& world) { problem.check(world, {.layout = Layout::kRows}, false); });
  on_ranks({1, 2, 7},
           [&](Communicator& world) { problem.check(world, {.machine = kMachine}, false); });
}

TEST(SpmmRanks, EachStepOfPlacingCanBeCancelled) {
  const auto sparse = random_sparse<float>(600, 600, 600);
  const auto dense = to_dense(sparse);
  const Controls patient;
  const Controls cancelled{.cancelled = [] { return true; }};
  const auto run = [](const Controls& controls, const auto& step) {
    Monitor monitor(controls);
    Pulse pulse(monitor);
    Reservation reserve(1);
    return step(reserve, pulse);
  };
  for (const Operand<float>& a :
       {Operand<float>(sparse.view()), Operand<float>(row_major(dense.data(), 600, 600))}) {
    on_ranks({1}, [&](Communicator& world) {
      world.set_options({.cancelled = cancelled.cancelled});
      EXPECT_THROW(Plan<float>(world, a), Cancelled);
    });
    const auto cut = [&](Reservation& reserve, Pulse& pulse) {
      return std::move(cut_tiles(a, {0, 600}, Cuts({0, 600}), reserve, pulse)[0]);
    };
    const auto stack = [&](Reservation& reserve, Pulse& pulse) {
      const Tile<float> tile = run(patient, cut);
      return stack_tiles<float>(std::array{tile.view()}, reserve, pulse);
    };
    const auto split = [&](Reservation& reserve, Pulse& pulse) {
      return split_tile(run(patient, cut), {0, 10}, reserve, pulse);
    };
    EXPECT_THROW(run(cancelled, cut), Cancelled);
    EXPECT_THROW(run(cancelled, stack), Cancelled);
    EXPECT_THROW(run(cancelled, split), Cancelled);
  }
}

TEST(SpmmThreadRanks, AnErrorOnOneRankReachesAllAndLeavesThemAbleToGoOn) {
  on_ranks({3}, [](Communicator& world) {
    const bool odd = world.rank() == 1;
    Problem<double> problem(6, 6, 2);
    const auto refusal = [&](const Options& options) {
      return message_of<std::exception>([&] { Plan<double>(world, problem.a.view(), options); });
    };
    EXPECT_EQ(refusal({.algorithm = Algorithm::kColA, .replication = 2}),
              "replication is 2, but for cola on 3 ranks must be 1 or 3");
    EXPECT_TRUE(
        refusal({.algorithm = Algorithm::kSumma}).starts_with("summa cannot run on 3 ranks"));
    EXPECT_EQ(refusal({.algorithm = odd ? Algorithm::kRing : Algorithm::kColA}),
              "algorithm differs between ranks 0 and 1, but must be the same on all");
    EXPECT_THROW(Plan<double>(world, problem.a.view(), {.memory_limit = 1, .machine = kMachine}),
                 OutOfMemory);

    Plan<double> plan(world, problem.a.view(), {.algorithm = Algorithm::kRing});
    std::vector<double> c(odd ? 5 : 12);
    EXPECT_EQ(message_of<std::invalid_argument>([&] { plan.multiply(problem.b, c); }),
              "rank 1 failed: C has 5 entries, but must have 6 x 2");
    c.resize(12);
    plan.multiply(problem.b, c);
    EXPECT_EQ(c, problem.c);

    if (odd) problem.a.column.back() = -1;
    EXPECT_TRUE(refusal({}).starts_with("rank 1 failed: row "));
  });
}

}  // namespace
}  // namespace longgrain::spmm
