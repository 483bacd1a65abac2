// Parsing lines on many threads, with results and errors in the order of the file.
#pragma once

#include <string_view>

#include "base/context.hpp"
#include "io/cursor.hpp"
#include "io/line_blocks.hpp"

namespace longgrain::io {

// A format. It parses each chunk of lines into a numbered slot, and slots are reused.
class ChunkParser {
 public:
  static constexpr int kSlots = 256;

  ChunkParser() = default;
  ChunkParser(const ChunkParser&) = delete;
  ChunkParser& operator=(const ChunkParser&) = delete;
  virtual ~ChunkParser() = default;

  // Runs on any thread. Returns the number of lines, or throws LineError.
  virtual Index parse(std::string_view text, int slot) = 0;

  // Runs in order and alone, even if `parse` threw: the place for a LineError that depends on the
  // chunks before.
  virtual void check(std::string_view /*text*/, int /*slot*/) {}

  // Runs in order, while later chunks are parsed. Takes the results out of the slot.
  virtual void keep(int slot) = 0;
};

// Parses `first`, which follows `lines_before` lines, and then all other blocks. While one block is
// parsed, the caller reads the next and another thread keeps the last, so a decompressor or a slow
// disk is never left waiting. Returns the number of the last line.
Index parse_chunks(LineBlocks& blocks, std::string_view first, Index lines_before,
                   ChunkParser& parser, Context& context);

[[noreturn]] void reject_line(const Source& source, Index lines_before, const LineError& error);

}  // namespace longgrain::io
