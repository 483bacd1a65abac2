#include "io/line_blocks.hpp"

#include <algorithm>
#include <utility>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "io/cursor.hpp"

namespace longgrain::io {
namespace {

// A final CR may be half of a CRLF, so it ends no line yet.
Index whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  while (!text.empty() && !is_line_end(text.back())) text.remove_suffix(1);
  return std::ssize(text);
}

}  // namespace

std::string_view LineBlocks::next() {
  if (ended_) return {};
  Store& store = stores_.at(turn_);
  turn_ = 1 - turn_;
  for (std::string_view text = unfinished_;;) {
    Index size = std::ssize(text);
    const Index wanted = size + std::max(cutting_.block_bytes, size);
    make_room(store, wanted + 1, text);
    char* bytes = store.bytes.get();
    while (size < wanted && !ended_) {
      const auto count = static_cast<Index>(source_->read({bytes + size, bytes + wanted}));
      size += count;
      ended_ = count == 0;
    }
    if (ended_ && size > 0 && !is_line_end(bytes[size - 1])) bytes[size++] = '\n';
    text = {bytes, bytes + size};
    if (ended_) return text;
    if (const Index length = whole_lines(text); length > 0) {
      unfinished_ = text.substr(length);
      return text.substr(0, length);
    }
    refuse_endless_line(text);
  }
}

// Leaves `kept`, which may lie in either store, at the start of this one.
void LineBlocks::make_room(Store& store, Index bytes, std::string_view kept) const {
  Store old;
  if (bytes > store.capacity) {
    const Index capacity = bytes + (bytes / 8);
    require_memory(static_cast<double>(capacity), concat("a line of ", source_->name),
                   "check that the file has line ends");
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    old = std::exchange(store, {std::make_unique_for_overwrite<char[]>(capacity), capacity});
  }
  if (kept.data() != store.bytes.get()) std::ranges::copy(kept, store.bytes.get());
}

void LineBlocks::refuse_endless_line(std::string_view line) const {
  if (std::ssize(line) >= Cutting().block_bytes && line.find('\0') != std::string_view::npos) {
    reject(source_->name, ": this is binary data, not text");
  }
  if (std::ssize(line) >= kLongestLine) {
    reject(source_->name, ": a line is longer than the limit of 1 GiB");
  }
}

}  // namespace longgrain::io
