#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "base/index.hpp"
#include "longgrain/io/source.hpp"

namespace longgrain::io {

// How text is cut up. It never depends on the threads, so neither does any result or error. Tests
// shrink it, to meet every boundary in a short text.
struct Cutting {
  Index block_bytes = Index{1} << 22;
  Index chunk_bytes = Index{1} << 16;
};

// A source's text as blocks of whole lines, each of which ends with a line end.
class LineBlocks {
 public:
  static constexpr Index kLongestLine = Index{1} << 30;

  explicit LineBlocks(const Source& source, Cutting cutting = {})
      : source_(&source), cutting_(cutting) {}

  // The next block, which is empty at the end. The one before it stays valid.
  std::string_view next();

  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] Cutting cutting() const { return cutting_; }

 private:
  struct Store {
    std::unique_ptr<char[]> bytes;  // NOLINT(modernize-avoid-c-arrays): a vector would fill it.
    Index capacity = 0;
  };

  void make_room(Store& store, Index bytes, std::string_view kept) const;
  void refuse_endless_line(std::string_view line) const;

  const Source* source_;
  Cutting cutting_;
  std::array<Store, 2> stores_;
  int turn_ = 0;
  std::string_view unfinished_;  // What followed the last block.
  bool ended_ = false;
};

}  // namespace longgrain::io
