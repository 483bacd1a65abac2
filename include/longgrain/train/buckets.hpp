#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace longgrain::train {

/// What `make_buckets` needs to know of a tensor.
struct TensorSize {
  std::int64_t elements = 0;
  int element_bytes = 4;
  int kind = 0;  ///< Tensors share a bucket only if this and `element_bytes` agree. Give each
                 ///< combination of type, device and parameter group a number of its own.
};

/// Elements [begin, begin + size) of a tensor, which lie at `offset` in their bucket.
struct Piece {
  std::int64_t tensor = 0;
  std::int64_t begin = 0;
  std::int64_t size = 0;
  std::int64_t offset = 0;
};

/// What travels as one message. Its pieces are adjacent, and in the order of their tensors.
struct Bucket {
  int kind = 0;
  std::int64_t size = 0;  ///< Elements.
  std::vector<Piece> pieces;
};

/// The most that `make_buckets` makes.
constexpr std::int64_t kMaxBuckets = std::int64_t{1} << 20;

/// Packs tensors into buckets of at most `limit_bytes`. Only a tensor above the limit is cut, and
/// an empty one is left out. Throws std::invalid_argument if that takes more than kMaxBuckets.
std::vector<Bucket> make_buckets(std::span<const TensorSize> tensors, std::int64_t limit_bytes);

}  // namespace longgrain::train
