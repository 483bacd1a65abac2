#pragma once

#include <cstdint>

namespace longgrain {

using Index = std::int64_t;

struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }

  // The `part`-th of `parts` nearly equal pieces.
  [[nodiscard]] Range piece(Index part, Index parts) const {
    return {begin + (size() * part / parts), begin + (size() * (part + 1) / parts)};
  }
};

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

}  // namespace longgrain
