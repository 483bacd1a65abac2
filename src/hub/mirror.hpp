// Writes a round's outputs to the user's arrays. It starts before the commit, while the rest are on
// their way, and so it keeps what it needs to put the parameters back.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "hub/epoch.hpp"

namespace longgrain::hub {

class Mirror {
 public:
  using Arrays = std::span<std::byte* const>;  // By tensor. Null ones are passed over.

  Mirror(std::shared_ptr<const Blueprint> blueprint, std::vector<std::byte*> parameters);

  [[nodiscard]] std::vector<Kept> read_parameters() const;

  void draft_values(const Piece& piece);
  // Makes the parameters these, where one is given, and else what they were before the drafts.
  void settle_values(const std::vector<Block>& values);

  void draft_sum(const Piece& piece, Arrays out);
  void settle_sums(const std::vector<Block>& sums, Arrays out);

 private:
  [[nodiscard]] std::byte* place_in(Arrays arrays, int chunk) const;

  std::shared_ptr<const Blueprint> blueprint_;
  std::vector<std::byte*> parameters_;
  std::vector<Block> values_;  // By chunk, as of the last whole step.
  std::vector<Block> drafts_;  // By chunk: what has been written in this round.
};

}  // namespace longgrain::hub
