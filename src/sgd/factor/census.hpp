#pragma once

#include <vector>

#include "base/context.hpp"
#include "longgrain/sgd/factorization.hpp"

namespace longgrain::sgd::factor {

// What one pass over the ratings tells.
struct Census {
  std::vector<Index> user_counts, item_counts;
  double mean = 0;
  double scale = 1;  // The ratings' deviation, or 1 if they are all equal.
  double lowest = 0;
  double highest = 0;

  [[nodiscard]] float standardise(double rating) const {
    return static_cast<float>((rating - mean) * (1 / scale));
  }
  [[nodiscard]] Conflicts conflicts(Index ratings) const;
};

// How many threads a pass that counts or moves the ratings deserves.
int parts_for_ratings(const Ratings& ratings, const Team& team);

// Throws std::invalid_argument at the first rating that is out of range.
Census take_census(const Ratings& ratings, Context& context);

}  // namespace longgrain::sgd::factor
