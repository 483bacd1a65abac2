#include "spmm/tile.hpp"

#include <limits>
#include <utility>

#include "base/text.hpp"
#include "spmm/column_set.hpp"

namespace longgrain::spmm {
namespace {

// Deals entries, which come in the order of their rows, into sparse tiles of the given sizes.
// `for_each(take)` calls take(tile, row, column, value) for each, and is run twice.
template <class T, class ForEach>
std::vector<Tile<T>> deal(std::vector<TileShape> shapes, Reservation& reserve,
                          const ForEach& for_each) {
  struct Cursor {
    Index row = -1;
    Index entries = 0;
    Index listed_rows = 0;
  };
  std::vector<Cursor> cursors(shapes.size());
  for_each([&](Index tile, Index row, Index /*column*/, T /*value*/) {
    Cursor& at = cursors[tile];
    at = {row, at.entries + 1, at.listed_rows + (row != at.row ? 1 : 0)};
  });

  std::vector<Tile<T>> tiles;
  std::vector<TileView<T>> views;
  for (std::size_t tile = 0; tile < shapes.size(); ++tile) {
    const Cursor counted = std::exchange(cursors[tile], {});
    shapes[tile] = {shapes[tile].rows, shapes[tile].columns, counted.entries, counted.listed_rows,
                    0};
    views.push_back(tiles.emplace_back(shapes[tile], reserve).view());
    views.back().row_start()[counted.listed_rows] = static_cast<std::int32_t>(counted.entries);
  }
  for_each([&](Index tile, Index row, Index column, T value) {
    Cursor& at = cursors[tile];
    const TileView<T>& view = views[tile];
    if (std::exchange(at.row, row) != row) {
      if (view.row_of()) view.row_of()[at.listed_rows] = static_cast<std::int32_t>(row);
      view.row_start()[at.listed_rows++] = static_cast<std::int32_t>(at.entries);
    }
    view.column()[at.entries] = static_cast<std::int32_t>(column);
    view.value()[at.entries++] = value;
  });
  return tiles;
}

template <class T, class Visit>
void for_each_entry(TileView<T> tile, Pulse& pulse, const Visit& visit) {
  pulse.for_each_entry(tile.row_start(), {0, tile.shape.listed_rows},
                       [&](Index listed, Index entry) {
                         visit(tile.row(listed), Index{tile.column()[entry]}, tile.value()[entry]);
                       });
}

template <class T>
void copy_in_bands(MatrixView<T> from, Output<T> to, Pulse& pulse) {
  const Index band = std::max<Index>(16, Pulse::kEntries / std::max<Index>(from.columns, 1));
  for (Index first = 0; first < from.rows && from.columns > 0; first += band) {
    const Range rows{first, std::min(first + band, from.rows)};
    copy_block(part_of(from, rows, {0, from.columns}), {to.data + (first * to.stride), to.stride});
    pulse.count(rows.size() * from.columns);
  }
}

template <class T>
Tile<T> dense_tile(Index rows, Index columns, Reservation& reserve) {
  return Tile<T>({rows, columns, rows * columns}, reserve);
}

template <class T>
MatrixView<T> as_matrix(TileView<T> tile) {
  return row_major<T>(tile.value(), tile.shape.rows, tile.shape.columns);
}

template <class T>
std::vector<Tile<T>> cut(MatrixView<T> a, Range rows, const Cuts& columns, Reservation& reserve,
                         Pulse& pulse) {
  std::vector<Tile<T>> tiles;
  for (Index piece = 0; piece < columns.pieces(); ++piece) {
    tiles.push_back(dense_tile<T>(rows.size(), columns[piece].size(), reserve));
    copy_in_bands(part_of(a, rows, columns[piece]),
                  {tiles.back().view().value(), columns[piece].size()}, pulse);
  }
  return tiles;
}

template <class T, class Integer>
std::vector<Tile<T>> cut(const SparseView<T, Integer>& a, Range rows, const Cuts& columns,
                         Reservation& reserve, Pulse& pulse) {
  std::vector<TileShape> shapes(columns.pieces());
  for (Index piece = 0; piece < columns.pieces(); ++piece) {
    shapes[piece] = {rows.size(), columns[piece].size()};
  }
  const Range wanted{columns[0].begin, columns.total()};
  return deal<T>(shapes, reserve, [&](const auto& take) {
    Index piece = 0;
    Range current = columns[0];
    pulse.for_each_entry(a.row_start.data(), rows, [&](Index row, Index entry) {
      const Index column = a.column[entry];
      if (column < current.begin || column >= current.end) {
        if (column < wanted.begin || column >= wanted.end) return;
        piece = columns.piece_of(column);
        current = columns[piece];
      }
      take(piece, row - rows.begin, column - current.begin, a.value[entry]);
    });
  });
}

template <class T>
SplitTile<T> split_dense(MatrixView<T> a, Range own, Reservation& reserve, Pulse& pulse) {
  const Range rows{0, a.rows};
  const Index remote = a.columns - own.size();
  SplitTile<T> split{std::move(cut(a, rows, Cuts({own.begin, own.end}), reserve, pulse)[0]),
                     dense_tile<T>(a.rows, remote, reserve)};
  if (a.rows == 0) return split;
  T* const first = split.remote.view().value();
  copy_in_bands(part_of(a, rows, {0, own.begin}), {first, remote}, pulse);
  copy_in_bands(part_of(a, rows, {own.end, a.columns}), {first + own.begin, remote}, pulse);
  for (Index at = 0; at < remote; ++at) {
    split.remote_columns.push_back(at < own.begin ? at : at + own.size());
  }
  return split;
}

}  // namespace

template <class T>
Tile<T>::Tile(const TileShape& shape, Reservation& reserve) : shape_(shape) {
  constexpr Index kMost = std::numeric_limits<std::int32_t>::max();
  if (shape.dense == 0 && std::max({shape.rows, shape.columns, shape.entries}) > kMost) {
    reject("one rank's block of A is ", shape.rows, " x ", shape.columns, " with ", shape.entries,
           " entries, but none of those may exceed ", kMost, "; use more ranks or fewer copies");
  }
  reserve(memory_, shape.bytes(sizeof(T)));
}

template <class T>
std::vector<Tile<T>> cut_tiles(const Operand<T>& a, Range rows, const Cuts& columns,
                               Reservation& reserve, Pulse& pulse) {
  return std::visit([&](const auto& matrix) { return cut(matrix, rows, columns, reserve, pulse); },
                    a);
}

template <class T>
Tile<T> stack_tiles(std::span<const TileView<T>> tiles, Reservation& reserve, Pulse& pulse) {
  if (tiles.empty()) return {};
  TileShape shape{0, tiles[0].shape.columns};
  for (const TileView<T>& tile : tiles) shape.rows += tile.shape.rows;
  if (tiles[0].shape.dense != 0) {
    Tile<T> stack = dense_tile<T>(shape.rows, shape.columns, reserve);
    T* next = stack.view().value();
    for (const TileView<T>& tile : tiles) {
      copy_in_bands(as_matrix(tile), {next, shape.columns}, pulse);
      next += tile.shape.entries;
    }
    return stack;
  }
  const auto for_each = [&](const auto& take) {
    Index above = 0;
    for (const TileView<T>& tile : tiles) {
      for_each_entry(tile, pulse, [&](Index row, Index column, T value) {
        take(0, above + row, column, value);
      });
      above += tile.shape.rows;
    }
  };
  return std::move(deal<T>({shape}, reserve, for_each)[0]);
}

template <class T>
SplitTile<T> split_tile(Tile<T> tile, Range own, Reservation& reserve, Pulse& pulse) {
  const TileShape shape = tile.shape();
  if (shape.rows == 0 || own.size() == shape.columns) return {std::move(tile)};
  if (shape.dense != 0) return split_dense(as_matrix(tile.view()), own, reserve, pulse);

  const auto is_own = [&](Index column) { return column >= own.begin && column < own.end; };
  ColumnSet remote(shape.columns);
  for_each_entry(tile.view(), pulse, [&](Index /*row*/, Index column, T /*value*/) {
    if (!is_own(column)) remote.insert(column);
  });
  std::vector<Index> columns = remote.list();
  const auto for_each = [&](const auto& take) {
    for_each_entry(tile.view(), pulse, [&](Index row, Index column, T value) {
      const bool near = is_own(column);
      take(near ? 0 : 1, row, near ? column - own.begin : remote.place_of(column), value);
    });
  };
  auto parts =
      deal<T>({{shape.rows, own.size()}, {shape.rows, std::ssize(columns)}}, reserve, for_each);
  return {std::move(parts[0]), std::move(parts[1]), std::move(columns)};
}

template class Tile<float>;
template class Tile<double>;
template std::vector<Tile<float>> cut_tiles(const Operand<float>&, Range, const Cuts&, Reservation&,
                                            Pulse&);
template std::vector<Tile<double>> cut_tiles(const Operand<double>&, Range, const Cuts&,
                                             Reservation&, Pulse&);
template Tile<float> stack_tiles(std::span<const TileView<float>>, Reservation&, Pulse&);
template Tile<double> stack_tiles(std::span<const TileView<double>>, Reservation&, Pulse&);
template SplitTile<float> split_tile(Tile<float>, Range, Reservation&, Pulse&);
template SplitTile<double> split_tile(Tile<double>, Range, Reservation&, Pulse&);

}  // namespace longgrain::spmm
