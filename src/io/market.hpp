// The three stages of reading a Matrix Market file: its header, its entries, and the matrix.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "io/line_blocks.hpp"
#include "longgrain/io/matrix_market.hpp"

namespace longgrain::io {

enum class Field : std::uint8_t { kReal, kInteger, kPattern };
enum class Symmetry : std::uint8_t { kGeneral, kSymmetric, kSkew };

struct MarketHeader {
  bool dense = false;
  Field field = Field::kReal;
  Symmetry symmetry = Symmetry::kGeneral;
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;      // That the file claims to list. Nothing is allocated on its word.
  Index lines = 0;        // The last of which gives the sizes.
  std::string_view rest;  // Of the block in which the header ends.
};

MarketHeader read_market_header(LineBlocks& blocks, Monitor& monitor);

// The entries of some consecutive lines, counting from 0. A dense matrix has only values.
struct MarketEntries {
  std::vector<Index> row;
  std::vector<Index> column;
  std::vector<double> value;
  bool below_diagonal = false;
  bool above_diagonal = false;
};

std::vector<MarketEntries> read_market_entries(LineBlocks& blocks, const MarketHeader& header,
                                               Context& context);

MarketMatrix assemble(const MarketHeader& header, std::vector<MarketEntries> slabs,
                      std::string_view name, Context& context);

}  // namespace longgrain::io
