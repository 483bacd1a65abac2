#include "spmm/schedule.hpp"

#include <cmath>
#include <utility>

namespace longgrain::spmm {

Grid::Grid(Algorithm kind, int p, int c) : algorithm(kind), ranks(p), copies(c), side(p / c) {
  switch (algorithm) {
    case Algorithm::kSumma:
      side = static_cast<int>(std::lround(std::sqrt(side)));
      rounds = static_cast<int>(ceil_div(side, c));
      row_pieces = column_pieces = side;
      depth_pieces = rounds * c;
      break;
    case Algorithm::kColA:
      rounds = depth_pieces = side;
      column_pieces = p;
      break;
    case Algorithm::kColAbc:
      rounds = side / c;
      depth_pieces = column_pieces = side;
      break;
    case Algorithm::kRing:  // InnerABC with one copy.
    case Algorithm::kInnerAbc:
      rounds = side / c;
      row_pieces = column_pieces = side;
      break;
    default:
      row_pieces = p;
  }
}

Schedule::Schedule(const Grid& grid, Cuts rows, Cuts depth)
    : grid_(grid),
      rows_(std::move(rows)),
      depth_(std::move(depth)),
      tile_columns_(grid.algorithm == Algorithm::kStationary ? Cuts({0, depth_.total()}) : depth_) {
}

bool Schedule::shifts() const {
  return grid_.algorithm != Algorithm::kSumma && grid_.algorithm != Algorithm::kStationary;
}

// Rank t c + l is layer l of team t. Its tile is placed already skewed, which saves a shift.
Index Schedule::first_block(int rank) const {
  const int skew = grid_.algorithm == Algorithm::kColA ? 0 : grid_.rounds;
  return ((rank / grid_.copies) + (rank % grid_.copies * skew)) % grid_.side;
}

int Schedule::along_ring(int rank, int rounds) const {
  return static_cast<int>((rank + (Index{rounds} * grid_.copies) + grid_.ranks) % grid_.ranks);
}

std::optional<Index> Schedule::summa_piece(int layer, int root) const {
  const int first = layer * grid_.rounds;
  const int round = (root - (first % grid_.side) + grid_.side) % grid_.side;
  if (round >= grid_.rounds) return std::nullopt;
  return first + round;
}

std::optional<TilePlace> Schedule::tile_place(int rank) const {
  if (grid_.algorithm == Algorithm::kSumma) {
    const SummaSeat seat(grid_, rank);
    const auto piece = summa_piece(seat.layer, seat.column);
    if (!piece) return std::nullopt;
    return TilePlace{seat.row, *piece};
  }
  const Index block = shifts() ? first_block(rank) : rank;
  return TilePlace{block % grid_.row_pieces, block % grid_.depth_pieces};
}

Rectangle Schedule::tile(int rank) const {
  const auto place = tile_place(rank);
  return place ? Rectangle{rows_[place->row_piece], tile_columns_[place->depth_piece]}
               : Rectangle{};
}

Range Schedule::own_columns(int rank, Index n) const {
  const int piece =
      shifts() ? rank / (grid_.ranks / grid_.column_pieces) : rank % grid_.column_pieces;
  return Range{0, n}.piece(piece, grid_.column_pieces);
}

// The blocks that pass through a rank are consecutive, but may wrap around.
std::vector<Rectangle> Schedule::visited(int rank, const Cuts& cuts, Range columns) const {
  if (cuts.pieces() == 1 || grid_.rounds == grid_.side) return {{{0, cuts.total()}, columns}};
  const Index first = first_block(rank);
  const Index last = (first + grid_.rounds - 1) % grid_.side;
  if (first <= last) return {{{cuts[first].begin, cuts[last].end}, columns}};
  return {{{0, cuts[last].end}, columns}, {{cuts[first].begin, cuts.total()}, columns}};
}

Rectangle Schedule::b_frame(int rank, Index n) const {
  if (shifts()) return {{0, depth_.total()}, own_columns(rank, n)};
  if (grid_.algorithm == Algorithm::kStationary) return {depth_[rank], {0, n}};
  const SummaSeat seat(grid_, rank);
  const auto piece = summa_piece(seat.layer, seat.row);
  return {piece ? depth_[*piece] : Range{}, own_columns(rank, n)};
}

Rectangle Schedule::c_frame(int rank, Index n) const {
  if (shifts()) return {{0, rows_.total()}, own_columns(rank, n)};
  const int piece = grid_.algorithm == Algorithm::kSumma ? SummaSeat(grid_, rank).row : rank;
  return {rows_[piece], own_columns(rank, n)};
}

std::vector<Rectangle> Schedule::b_read(int rank, Index n) const {
  return shifts() ? visited(rank, depth_, own_columns(rank, n)) : std::vector{b_frame(rank, n)};
}

std::vector<Rectangle> Schedule::c_written(int rank, Index n) const {
  return shifts() ? visited(rank, rows_, own_columns(rank, n)) : std::vector{c_frame(rank, n)};
}

Rectangle Schedule::b_home(int rank, Index n) const {
  Rectangle home = b_frame(rank, n);
  if (shifts()) home.columns = Range{0, n}.piece(rank, grid_.ranks);
  return home;
}

Rectangle Schedule::c_home(int rank, Index n) const {
  Rectangle home = c_frame(rank, n);
  if (shifts()) home.columns = Range{0, n}.piece(rank, grid_.ranks);
  if (grid_.algorithm == Algorithm::kSumma) {
    home.rows = home.rows.piece(SummaSeat(grid_, rank).layer, grid_.copies);
  }
  return home;
}

}  // namespace longgrain::spmm
