// C is cut into tiles, each a short task for one thread and a serial BLAS.
#include <limits>
#include <vector>

#include "base/blas.hpp"
#include "spmm/dense_blocks.hpp"
#include "spmm/local.hpp"
#include "spmm/tasks.hpp"

namespace longgrain::spmm {
namespace {

constexpr Index kTileRows = 384;
constexpr Index kTileColumns = 768;
constexpr Index kTileDepth = 1024;
constexpr Index kProductsWorthAThread = Index{1} << 21;

template <class T>
class TileProduct {
 public:
  explicit TileProduct(Isa isa) : isa_(isa) {}

  void operator()(MatrixView<T> a, MatrixView<T> b, Output<T> c) {
    a = without_gaps(a, left_);
    if (!has_dense_rows(b) || !suits_blas(b.row_stride, b.columns)) b = without_gaps(b, right_);
    if (!blas_.dgemm) {
      as_if_sparse(a, b, c);
    } else if (c.add || !suits_blas(c.stride, b.columns)) {
      through_blas(a, b, {product_.reserve(a.rows * b.columns), b.columns});
      copy_block(row_major<T>(product_.data(), a.rows, b.columns), c);
    } else {
      through_blas(a, b, c);
    }
  }

 private:
  static bool suits_blas(Index stride, Index columns) {
    return stride >= columns && stride <= std::numeric_limits<std::int32_t>::max();
  }

  void through_blas(MatrixView<T> a, MatrixView<T> b, Output<T> c) const {
    multiply(blas_, Product<T>{a.data, a.rows, b.data, b.row_stride, b.columns, a.columns, c.data,
                               c.stride});
  }

  void as_if_sparse(MatrixView<T> a, MatrixView<T> b, Output<T> c) {
    row_start_.assign(1, 0);
    column_.clear();
    for (Index row = 0; row < a.rows; ++row) {
      for (std::int32_t column = 0; column < a.columns; ++column) column_.push_back(column);
      row_start_.push_back(static_cast<std::int32_t>(column_.size()));
    }
    const SparseView<T, std::int32_t> full{
        a.rows, a.columns, row_start_, column_, {a.data, column_.size()}};
    multiply_rows(isa_, full, {0, a.rows}, b, c);
  }

  Isa isa_;
  Blas blas_ = current_blas();
  Scratch<T> left_;
  Scratch<T> right_;
  Scratch<T> product_;
  std::vector<std::int32_t> row_start_;
  std::vector<std::int32_t> column_;
};

}  // namespace

template <class T>
int multiply_dense(Context& context, MatrixView<T> a, MatrixView<T> b, Output<T> c,
                   const Poll& poll) {
  if (a.columns == 0 && !c.add) set_to_zero(c, a.rows, b.columns);
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return 1;
  const Index down = ceil_div(a.rows, kTileRows);
  const Index across = ceil_div(b.columns, kTileColumns);
  const Index deep = ceil_div(a.columns, kTileDepth);
  const int parts = std::min(
      context.team.parts_for(down * across, 1),
      context.team.parts_for(a.rows * b.columns, ceil_div(kProductsWorthAThread, a.columns)));
  std::vector<TileProduct<T>> products;
  products.reserve(parts);
  for (int part = 0; part < parts; ++part) products.emplace_back(context.isa);

  for (Index layer = 0; layer < deep; ++layer) {
    const Range depth = Range{0, a.columns}.piece(layer, deep);
    share_tasks(context, parts, down * across, poll, [&](int part, Index tile) {
      const Range rows = Range{0, a.rows}.piece(tile % down, down);
      const Range columns = Range{0, b.columns}.piece(tile / down, across);
      products[part](
          part_of(a, rows, depth), part_of(b, depth, columns),
          {c.data + (rows.begin * c.stride) + columns.begin, c.stride, c.add || layer > 0});
    });
  }
  return parts;
}

template int multiply_dense(Context&, MatrixView<float>, MatrixView<float>, Output<float>,
                            const Poll&);
template int multiply_dense(Context&, MatrixView<double>, MatrixView<double>, Output<double>,
                            const Poll&);

}  // namespace longgrain::spmm
