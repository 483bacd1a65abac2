#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ot/exact/partial_matching.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {

enum class AuctionStart : std::uint8_t { kMinima, kCoarse };

// Sees whole matchings that are not yet the cheapest, and may accept one.
using GoodEnough = std::function<bool(const PartialMatching&)>;

// The cheapest matching of a square matrix. An auction (Bertsekas, 1988) brings the potentials near
// their optimum, and shortest paths make them exact. Both read mostly each row's NearColumns.
//
// Returns nothing if time runs out, or the work passes what the general solver would need.
std::optional<PartialMatching> match_by_auction(const Problem& problem, Potentials potentials,
                                                AuctionStart start, Context& context,
                                                const GoodEnough& good_enough = {});

}  // namespace longgrain::ot
