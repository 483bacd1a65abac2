#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "base/text.hpp"
#include "longgrain/spmm/model.hpp"
#include "spmm/schedule.hpp"

namespace longgrain::spmm {
namespace {

constexpr std::array<std::string_view, 7> kNames = {"auto",   "ring",     "summa",     "cola",
                                                    "colabc", "innerabc", "stationary"};

bool can_use(Algorithm algorithm, int ranks, int copies) {
  const int teams = ranks / copies;
  switch (algorithm) {
    case Algorithm::kSumma: {
      const Index side = Grid(algorithm, ranks, copies).side;
      return side * side == teams && copies <= side;
    }
    case Algorithm::kColAbc:
    case Algorithm::kInnerAbc:
      return teams % copies == 0;
    case Algorithm::kAuto:
    case Algorithm::kColA:
      return true;
    default:
      return copies == 1;
  }
}

}  // namespace

std::string_view to_string(Algorithm algorithm) {
  return kNames.at(static_cast<std::size_t>(algorithm));
}

Algorithm parse_algorithm(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto* const found = std::ranges::find(kNames, lower);
  if (found == kNames.end()) {
    reject("algorithm is '", name,
           "', but must be auto, ring, summa, cola, colabc, innerabc or stationary");
  }
  return static_cast<Algorithm>(found - kNames.begin());
}

std::vector<int> replications(Algorithm algorithm, int ranks) {
  if (ranks < 1) reject("ranks is ", ranks, ", but must be at least 1");
  std::vector<int> usable;
  for (int low = 1; low <= ranks / low; ++low) {
    if (ranks % low != 0) continue;
    if (can_use(algorithm, ranks, low)) usable.push_back(low);
    if (low != ranks / low && can_use(algorithm, ranks, ranks / low)) usable.push_back(ranks / low);
  }
  std::ranges::sort(usable);
  return usable;
}

}  // namespace longgrain::spmm
