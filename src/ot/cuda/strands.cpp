#include "ot/cuda/strands.hpp"

#include <algorithm>

namespace longgrain::ot::cuda {

std::vector<Strand> strands_for(std::span<const Index> group_ends) {
  constexpr Index kRowsPerStrand = 8;
  std::vector<Strand> strands;
  Index used = kStrands;  // Of the last band.
  for (Index first = 0; const Index end : group_ends) {
    const Index peers = std::min<Index>(ceil_div(end - first, kRowsPerStrand), kStrands);
    if (used + peers > kStrands) {
      strands.resize(strands.size() + kStrands);
      used = 0;
    }
    const std::span<Strand> band = std::span(strands).last(kStrands);
    const auto rounds = std::max(band[0].rounds, static_cast<Node>(ceil_div(end - first, peers)));
    for (Index peer = 0; peer < peers; ++peer) {
      band[used + peer] = {static_cast<Node>(first + peer), static_cast<Node>(end),
                           static_cast<std::int16_t>(used), static_cast<std::int16_t>(peers)};
    }
    for (Strand& strand : band) strand.rounds = rounds;
    used += peers;
    first = end;
  }
  return strands;
}

}  // namespace longgrain::ot::cuda
