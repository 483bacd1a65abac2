#pragma once

#include <algorithm>
#include <span>

#include "base/aligned_vector.hpp"
#include "base/blas.hpp"
#include "ot/types.hpp"

namespace longgrain::ot::tiles {

// Points as the columns of a product's right factor. A BLAS copies that factor on every call, and
// does so several times faster if it need not transpose it.
template <class T>
class Factor {
 public:
  Factor() = default;

  // `points` holds one point after another.
  Factor(std::span<const T> points, Index dimensions, std::span<const Node> members)
      : dimensions_(dimensions),
        stride_(std::min(std::ssize(members), kBlock) + kLine),
        entries_(ceil_div(std::ssize(members), kBlock) * dimensions * stride_) {
    for (Index first = 0; first < std::ssize(members); first += kLine) {
      const Index last = std::min(first + kLine, std::ssize(members));
      for (Index c = 0; c < dimensions; ++c) {
        for (Index k = first; k < last; ++k) {
          entries_[place_of(k) + (c * stride_)] = points[(members[k] * dimensions) + c];
        }
      }
    }
  }

  // products[r * stride + k - members.begin] = (point r of `left`) . (member k)
  void multiply(const Blas& blas, const T* left, Index rows, Range members, T* products,
                Index stride) const {
    for (Index first = members.begin; first < members.end;) {
      const Index count = std::min(members.end - first, kBlock - (first % kBlock));
      longgrain::multiply(blas, {left, rows, &entries_[place_of(first)], stride_, count,
                                 dimensions_, products + (first - members.begin), stride});
      first += count;
    }
  }

 private:
  static constexpr Index kBlock = 512;  // So many points lie together in memory.
  static constexpr Index kLine = 64 / sizeof(T);

  [[nodiscard]] Index place_of(Index member) const {
    return (member / kBlock * dimensions_ * stride_) + (member % kBlock);
  }

  Index dimensions_ = 0;
  Index stride_ = 0;  // Rows that lay a power of two apart would evict each other from cache.
  AlignedVector<T> entries_;
};

}  // namespace longgrain::ot::tiles
