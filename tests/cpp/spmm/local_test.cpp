#include <gtest/gtest.h>

#include "base/isa.hpp"
#include "comm/ranks.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/spmm/multiply.hpp"
#include "spmm/cuts.hpp"
#include "spmm/kernels/kernels.hpp"
#include "spmm/matrices.hpp"
#include "spmm/panel_room.hpp"

LONGGRAIN_DECLARE_SPMM_KERNELS(wide)

namespace longgrain::spmm {
namespace {

template <class T, class Integer>
void compare_with_reference() {
  constexpr Index kRows = 19;
  constexpr Index kDepth = 11;
  std::vector<Kernels<T, Integer>> variants{wide::spmm_kernels<T, Integer>()};
  for (const Isa isa : supported_isas()) variants.push_back(kernels_for<T, Integer>(isa));
  const auto a = random_sparse<T, Integer>(kRows, kDepth, 4);
  std::vector<Integer> row_of(kRows);
  for (Index row = 0; row < kRows; ++row) row_of[row] = static_cast<Integer>((2 * row) + 1);

  for (Index width = 0; width <= Index{64} * 9 / Index{sizeof(T)}; ++width) {
    const auto b = random_values<T>(kDepth * width, 1);
    for (const bool add : {false, true}) {
      const auto product = [&](const Kernels<T, Integer>& kernels) {
        auto c = random_values<T>(2 * kRows * (width + 1), 2);
        kernels.multiply({kRows, a.row_start.data(), a.column.data(), a.value.data(),
                          width % 3 == 0 ? row_of.data() : nullptr, b.data(), width, width,
                          c.data(), width + 1, add, width % 2 == 0});
        return c;
      };
      const auto expected = product(kernels_for<T, Integer>(Isa::kReference));
      for (const auto& kernels : variants) ASSERT_EQ(product(kernels), expected) << width;
    }
  }
  for (const auto& kernels : variants) {
    EXPECT_TRUE(kernels.all_below(row_of.data(), kRows, 2 * kRows));
    EXPECT_FALSE(kernels.all_below(row_of.data(), kRows, (2 * kRows) - 1));
    const Integer negative = -1;
    EXPECT_FALSE(kernels.all_below(&negative, 1, kRows));
  }
}

TEST(SpmmKernel, EqualsTheReferenceAtEveryWidth) {
  compare_with_reference<float, std::int32_t>();
  compare_with_reference<float, std::int64_t>();
  compare_with_reference<double, std::int32_t>();
  compare_with_reference<double, std::int64_t>();
}

TEST(SpmmLocal, ThreadsShareThePanelsOfAnyLayout) {
  constexpr Index kColumns = 41;
  const auto a = random_sparse<double>(5000, 2000, 12);
  const auto values = random_values<double>(a.columns * kColumns, 1);
  for (const auto b : {row_major(values.data(), a.columns, kColumns),
                       column_major(values.data(), a.columns, kColumns),
                       MatrixView<double>{&values.back(), a.columns, kColumns, -kColumns, -1}}) {
    std::vector<double> c(a.rows * kColumns, -1);
    EXPECT_EQ(multiply(a.view(), b, c, {.threads = 3}), 3);
    EXPECT_EQ(c, plain_product(a, b));
  }
}

TEST(SpmmLocal, APanelsRoomServesTheNextProductButNeverTwoAtOnce) {
  constexpr Index kRows = 1 << 16;
  auto* const first = PanelRoom().reserve<double>(kRows, 16);
  first[kRows] = 7;
  PanelRoom next;
  PanelRoom overlapping;
  ASSERT_EQ(next.reserve<double>(kRows, 8), first);
  EXPECT_EQ(first[kRows], 7);  // Fresh pages at the same address would hold 0.
  EXPECT_NE(overlapping.reserve<double>(kRows, 8), first);
}

TEST(SpmmLocal, ThreadsShareTheTilesOfADenseProduct) {
  const auto a = random_sparse<float>(400, 1030, 5);
  const auto dense = to_dense(a);
  const auto values = random_values<float>(a.columns * 11, 1);
  const auto b = column_major(values.data(), a.columns, 11);
  std::vector<float> c(a.rows * b.columns, -1);
  EXPECT_EQ(multiply(row_major(dense.data(), a.rows, a.columns), b, c, {.threads = 2}), 2);
  EXPECT_EQ(c, plain_product(a, b));
}

TEST(SpmmLocal, NamesWhatIsWrong) {
  SparseMatrix<double, std::int32_t> a{2, 2, {0, 1, 2}, {0, 1}, {1, 1}};
  const std::vector<double> values(6);
  std::vector<double> c(4);
  const auto refusal = [&](Index rows, Index columns) {
    return comm::message_of<std::invalid_argument>(
        [&] { multiply(a.view(), row_major(values.data(), rows, columns), c); });
  };
  EXPECT_EQ(refusal(3, 2),
            "A is 2 x 2 and B is 3 x 2, but B must have as many rows as A has columns");
  EXPECT_EQ(refusal(2, 3), "C has 4 entries, but must have 2 x 3");
  EXPECT_THROW(
      multiply(a.view(), row_major(values.data(), 2, 2), c, {.cancelled = [] { return true; }}),
      Cancelled);
  a.column[1] = 2;
  EXPECT_EQ(refusal(2, 2), "row 1 of A has an entry in column 2, but A has 2 columns");
}

TEST(SpmmCuts, AHeavyItemDoesNotStarveThePiecesAfterIt) {
  const Cuts cuts = Cuts::greedy(10, 4, [](Index item) { return item == 0 ? 0 : 99 + item; });
  EXPECT_EQ(cuts[0].size(), 1);
  for (const int piece : {1, 2, 3}) EXPECT_EQ(cuts[piece].size(), 3);
  EXPECT_EQ(cuts.piece_of(4), 2);
}

}  // namespace
}  // namespace longgrain::spmm
