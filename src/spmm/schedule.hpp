// Which rank holds what. Nothing here communicates, and all ranks work out the same answers.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/index.hpp"
#include "longgrain/spmm/model.hpp"
#include "spmm/cuts.hpp"

namespace longgrain::spmm {

inline Range overlap(Range one, Range other) {
  const Index begin = std::max(one.begin, other.begin);
  return {begin, std::max(begin, std::min(one.end, other.end))};
}

inline Range counted_from(Index origin, Range range) {
  return {range.begin - origin, range.end - origin};
}

struct Rectangle {
  Range rows;
  Range columns;

  [[nodiscard]] Index size() const { return rows.size() * columns.size(); }
  [[nodiscard]] Rectangle within(const Rectangle& other) const {
    return {overlap(rows, other.rows), overlap(columns, other.columns)};
  }
  [[nodiscard]] bool holds(const Rectangle& other) const {
    return within(other).size() == other.size();
  }
};

// The numbers that follow from an algorithm, p and c.
struct Grid {
  Grid(Algorithm kind, int p, int c);

  Algorithm algorithm;
  int ranks;
  int copies;
  int side;  // q: the teams of c ranks, or the side of SUMMA's square.
  int rounds = 1;
  // A is cut into row_pieces x depth_pieces tiles, and B and C into column_pieces.
  int row_pieces = 1;
  int depth_pieces = 1;
  int column_pieces = 1;

  [[nodiscard]] bool sums_c() const {
    return copies > 1 && (algorithm == Algorithm::kSumma || algorithm == Algorithm::kColAbc);
  }
};

struct TilePlace {
  Index row_piece = 0;
  Index depth_piece = 0;
};

// Rank (l q + i) q + j of SUMMA. Layer l takes `rounds` consecutive pieces of the depth. Piece g of
// A rests in column g mod q of the square, and piece g of B in that row.
struct SummaSeat {
  SummaSeat(const Grid& grid, int rank)
      : layer(rank / (grid.side * grid.side)),
        row(rank / grid.side % grid.side),
        column(rank % grid.side) {}

  int layer;
  int row;
  int column;
};

class Schedule {
 public:
  // For kStationary, `depth` gives each rank's rows of B, and A's columns are not cut.
  Schedule(const Grid& grid, Cuts rows, Cuts depth);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const Cuts& rows() const { return rows_; }
  [[nodiscard]] const Cuts& depth() const { return depth_; }
  [[nodiscard]] const Cuts& tile_columns() const { return tile_columns_; }

  // The tile of A that rests on a rank between products. Some ranks of a layered SUMMA have none.
  [[nodiscard]] std::optional<TilePlace> tile_place(int rank) const;
  [[nodiscard]] Rectangle tile(int rank) const;
  // Where tiles are shifted: the rank whose tile this one holds so many rounds later, or earlier.
  [[nodiscard]] int along_ring(int rank, int rounds) const;

  // B has n columns. A rank works within a frame of B and one of C, and reads or writes only the
  // parts named here. The homes, with which Layout::kBlocks starts and ends, cover a matrix once.
  [[nodiscard]] Rectangle b_frame(int rank, Index n) const;
  [[nodiscard]] Rectangle c_frame(int rank, Index n) const;
  [[nodiscard]] std::vector<Rectangle> b_read(int rank, Index n) const;
  [[nodiscard]] std::vector<Rectangle> c_written(int rank, Index n) const;
  [[nodiscard]] Rectangle b_home(int rank, Index n) const;
  [[nodiscard]] Rectangle c_home(int rank, Index n) const;

 private:
  [[nodiscard]] bool shifts() const;
  [[nodiscard]] Index first_block(int rank) const;
  [[nodiscard]] std::optional<Index> summa_piece(int layer, int root) const;
  [[nodiscard]] Range own_columns(int rank, Index n) const;
  [[nodiscard]] std::vector<Rectangle> visited(int rank, const Cuts& cuts, Range columns) const;

  Grid grid_;
  Cuts rows_;
  Cuts depth_;
  Cuts tile_columns_;
};

}  // namespace longgrain::spmm
