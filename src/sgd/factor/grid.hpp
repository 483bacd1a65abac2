// The ratings, standardised and cut into blocks (FPSGD; Zhuang, Chin, Juan and Lin, 2013). Users
// and items are each dealt at random into stripes with equal numbers of ratings. A block is where
// two stripes cross: its factors fit in one core's cache, and it shares none with blocks of other
// stripes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/context.hpp"
#include "sgd/factor/census.hpp"
#include "sgd/factor/kernels/kernels.hpp"

namespace longgrain::sgd::factor {

// One side of the matrix. An entry names a user or item by its place, in which stripes are runs.
struct Stripes {
  struct Seat {
    std::int32_t place, stripe;
  };

  Stripes(std::span<const Index> counts, int stripes, std::uint64_t seed);

  std::vector<Seat> seat;              // By the caller's number.
  std::vector<std::int32_t> original;  // By place.
};

struct Block {
  int user_stripe, item_stripe;
};

enum class Share : std::uint8_t { kTraining, kHeldOut, kAll };

class Grid {
 public:
  // `row_bytes` is what a step reads of one user or item.
  Grid(const Ratings& ratings, const Census& census, double held_fraction, Index row_bytes,
       std::uint64_t seed, Context& context);

  [[nodiscard]] int side() const { return side_; }
  [[nodiscard]] int parts() const { return parts_; }  // The threads that it can keep busy.
  [[nodiscard]] const Stripes& users() const { return users_; }
  [[nodiscard]] const Stripes& items() const { return items_; }
  [[nodiscard]] Index size(Share share) const;
  [[nodiscard]] std::span<const Entry> entries(Block block, Share share) const;

  [[nodiscard]] Rated list_rated(const Census& census, Context& context) const;

 private:
  void deal(const Ratings& ratings, const Census& census, double held_fraction, std::uint64_t seed,
            Context& context);
  [[nodiscard]] std::span<Entry> buckets(Index first, Index last) const;

  int side_;
  int parts_;
  Stripes users_, items_;
  std::unique_ptr<void, UnmapPages> pages_;
  std::vector<Index> start_;  // Two buckets for each block: its training and held-out ratings.
  Index held_out_ = 0;
};

}  // namespace longgrain::sgd::factor
