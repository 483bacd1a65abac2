// A rectangle of A in one run of bytes, which is both the message and what the kernel reads.
//
// A dense tile is its values by rows. A sparse one is its values, their columns, the offsets of the
// rows that have entries, and, unless all do, those rows' numbers. A narrow tile therefore costs no
// bytes for its many empty rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "longgrain/spmm/multiply.hpp"
#include "spmm/memory.hpp"
#include "spmm/pulse.hpp"
#include "spmm/schedule.hpp"

namespace longgrain::spmm {

using Bytes = Scratch<unsigned char>;

struct TileShape {
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;
  Index listed_rows = 0;
  Index dense = 1;  // A whole word, so that no padding is sent.

  [[nodiscard]] Index bytes(Index value_bytes) const {
    if (dense != 0) return entries * value_bytes;
    const Index numbers = entries + listed_rows + 1 + (listed_rows < rows ? listed_rows : 0);
    return (entries * value_bytes) + (numbers * Index{sizeof(std::int32_t)});
  }
};

template <class T>
struct TileView {
  TileShape shape;
  unsigned char* data = nullptr;

  [[nodiscard]] std::span<unsigned char> bytes() const {
    return {data, static_cast<std::size_t>(shape.bytes(sizeof(T)))};
  }
  [[nodiscard]] T* value() const { return reinterpret_cast<T*>(data); }
  [[nodiscard]] std::int32_t* column() const {
    return reinterpret_cast<std::int32_t*>(value() + shape.entries);
  }
  [[nodiscard]] std::int32_t* row_start() const { return column() + shape.entries; }
  [[nodiscard]] std::int32_t* row_of() const {
    return shape.listed_rows < shape.rows ? row_start() + shape.listed_rows + 1 : nullptr;
  }
  [[nodiscard]] Index row(Index listed) const { return row_of() ? row_of()[listed] : listed; }
};

template <class T>
class Tile {
 public:
  Tile() = default;
  // With its contents unset. Throws if it is sparse, and too large for 32-bit numbers.
  Tile(const TileShape& shape, Reservation& reserve);

  [[nodiscard]] const TileShape& shape() const { return shape_; }
  [[nodiscard]] TileView<T> view() const { return {shape_, memory_.data()}; }

 private:
  TileShape shape_;
  Bytes memory_;
};

// One tile for each piece of `columns`, which need not cover A.
template <class T>
std::vector<Tile<T>> cut_tiles(const Operand<T>& a, Range rows, const Cuts& columns,
                               Reservation& reserve, Pulse& pulse);

// The tiles, one below the other.
template <class T>
Tile<T> stack_tiles(std::span<const TileView<T>> tiles, Reservation& reserve, Pulse& pulse);

// A tile's columns within `own`, and those of the rest that have entries, both numbered afresh.
template <class T>
struct SplitTile {
  Tile<T> own;
  Tile<T> remote;
  std::vector<Index> remote_columns;  // In rising order.
};

template <class T>
SplitTile<T> split_tile(Tile<T> tile, Range own, Reservation& reserve, Pulse& pulse);

}  // namespace longgrain::spmm
