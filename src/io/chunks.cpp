#include "io/chunks.hpp"

#include <atomic>
#include <exception>
#include <vector>

namespace longgrain::io {
namespace {

constexpr int kChunksPerBlock = ChunkParser::kSlots / 2;

struct Chunk {
  std::string_view text;
  Index lines = 0;
  std::exception_ptr fault;
};

std::vector<Chunk> cut(std::string_view block, Index chunk_bytes) {
  const auto least =
      static_cast<std::size_t>(std::max(chunk_bytes, ceil_div(std::ssize(block), kChunksPerBlock)));
  std::vector<Chunk> chunks;
  while (!block.empty()) {
    Cursor cursor(block.substr(std::min(least, block.size()) - 1), '\n');
    cursor.finish_line();
    chunks.push_back({block.substr(0, block.size() - cursor.rest().size())});
    block = cursor.rest();
  }
  return chunks;
}

void parse_chunk(ChunkParser& parser, Chunk& chunk, int slot) {
  try {
    chunk.lines = parser.parse(chunk.text, slot);
  } catch (const LineError&) {
    chunk.fault = std::current_exception();
  }
}

}  // namespace

void reject_line(const Source& source, Index lines_before, const LineError& error) {
  reject(source.name, ", line ", lines_before + error.line + 1, ": ", error.what());
}

Index parse_chunks(LineBlocks& blocks, std::string_view first, Index lines_before,
                   ChunkParser& parser, Context& context) {
  context.monitor.enter_stage("reading");
  Range parsed;  // The slots that wait to be kept.
  const auto keep_parsed = [&] {
    for (Index slot = parsed.begin; slot < parsed.end; ++slot) parser.keep(static_cast<int>(slot));
  };
  std::string_view block = first.empty() ? blocks.next() : first;
  for (int base = 0; !block.empty(); base = kChunksPerBlock - base) {
    context.monitor.poll();
    std::vector<Chunk> chunks = cut(block, blocks.cutting().chunk_bytes);
    const auto count = static_cast<int>(chunks.size());
    const int parts = context.team.parts_for(count, 2);
    std::atomic<int> taken{0};
    context.team.run(parts, [&](int part) {
      if (part == 0) block = blocks.next();
      if (part == parts - 1) keep_parsed();
      for (int at = taken++; at < count; at = taken++) parse_chunk(parser, chunks[at], base + at);
    });
    for (int at = 0; at < count; ++at) {
      try {
        parser.check(chunks[at].text, base + at);
        if (chunks[at].fault) std::rethrow_exception(chunks[at].fault);
      } catch (const LineError& error) {
        reject_line(blocks.source(), lines_before, error);
      }
      lines_before += chunks[at].lines;
    }
    parsed = {base, base + count};
  }
  keep_parsed();
  return lines_before;
}

}  // namespace longgrain::io
