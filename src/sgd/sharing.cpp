#include "sgd/sharing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "base/bucket_sort.hpp"

namespace longgrain::sgd {
namespace {

// Rough costs in nanoseconds. They only have to tell a gain from a loss.
constexpr double kExchangeOfNumber = 4;
constexpr double kCacheLineMove = 60;
constexpr double kRound = 2000;
constexpr double kEpochWorthAThread = 100'000;

constexpr double kToleratedOverlap = 0.125;  // Of an error, the share that others may correct too.
constexpr int kLowestTier = 1;
constexpr int kHighestTier = 40;
constexpr Index kLongestStint = 256;
constexpr Index kMostInTable = 4096;

// A variable, and the tier that it needs with two threads.
struct Candidate {
  std::int32_t variable;
  int tier;
};

int tier_for(double strength) {
  return std::clamp(std::ilogb(1 / std::max(strength, 0x1p-60)), -8, kHighestTier);
}

// With more threads, the others correct an error sooner.
int tier_shift(int parts) { return std::bit_width(static_cast<unsigned>(parts - 2)); }

double pull_alone(const Workload& workload, Index variable) {
  return workload.gain * workload.squares(variable) / workload.all_squares;
}

double strongest_pull(const Workload& workload) {
  double strongest = 0;
  for (Index variable = 0; variable < workload.variables; ++variable) {
    strongest = std::max(strongest, pull_alone(workload, variable));
  }
  for (const Pull& pull : workload.joint) strongest = std::max(strongest, pull.strength);
  return strongest;
}

// Copies of everything pay if an epoch touches a variable many times for each time it is copied.
bool suits_replicas(const Workload& workload, int parts) {
  constexpr double kTouchesPerCopy = 16;
  return static_cast<double>(workload.terms) * workload.term_size >=
         kTouchesPerCopy * parts * static_cast<double>(workload.variables);
}

std::vector<Candidate> find_candidates(const Workload& workload, bool all, double caution) {
  const double fewest = all ? 1 : std::max(32.0, static_cast<double>(workload.terms) / 8192);
  std::unordered_map<Index, double> joint;
  for (const Pull& pull : workload.joint) joint[pull.variable] = pull.strength;
  std::vector<Candidate> found;
  for (Index variable = 0; variable < workload.variables; ++variable) {
    if (workload.touches(variable) < fewest) continue;
    double strength = pull_alone(workload, variable) / kToleratedOverlap;
    if (const auto known = joint.find(variable); known != joint.end()) {
      strength = std::max(strength, known->second);
    }
    found.push_back({static_cast<std::int32_t>(variable), tier_for(caution * strength)});
  }
  if (!all && std::ssize(found) > kMostInTable) {
    std::ranges::sort(found, {}, [&](const Candidate& candidate) {
      return std::pair(-workload.touches(candidate.variable), candidate.variable);
    });
    found.resize(kMostInTable);
  }
  return found;
}

// The number of parts with the least time for a step, exchanges included.
int best_parts(const Workload& workload, std::span<const Candidate> candidates, bool in_rounds,
               int most_parts, double strongest) {
  double exchanges = 0;  // For each step, with two threads.
  int lowest = kHighestTier;
  for (const Candidate& candidate : candidates) {
    exchanges += std::ldexp(1.0, -std::max(candidate.tier, kLowestTier));
    lowest = std::min(lowest, candidate.tier);
  }
  int best = 1;
  double least_time = 0.85 * workload.step_time();  // A smaller gain is within the model's error.
  for (int parts = 2; parts <= most_parts; ++parts) {
    // Two threads at worst turn an error round. More can make it grow.
    if (parts > 2 && (parts - 1) * strongest * (1 << kLowestTier) > 1) break;
    const int shift = tier_shift(parts);
    const double stint = std::ldexp(1.0, std::max(lowest - shift, kLowestTier));
    const double per_number = kExchangeOfNumber * (in_rounds ? parts / 2.0 : 1);
    const double sharing =
        (std::ldexp(exchanges, shift) * per_number * static_cast<double>(workload.width)) +
        ((in_rounds ? kRound : kCacheLineMove) / std::min<double>(stint, kLongestStint));
    if (const double time = (workload.step_time() + sharing) / parts; time < least_time) {
      least_time = time;
      best = parts;
    }
  }
  return best;
}

void arrange_tiers(std::span<const Candidate> candidates, Sharing& sharing) {
  const int shift = tier_shift(sharing.parts);
  const auto tiers = bucket_sort(candidates, Sharing::kTiers, [&](const Candidate& candidate) {
    return std::max(candidate.tier - shift, kLowestTier);
  });
  for (const Candidate& candidate : tiers.items) sharing.copied.push_back(candidate.variable);
  std::copy(tiers.start.begin() + 1, tiers.start.end(), sharing.due.begin());
  sharing.stint = 1;
  for (int tier = 0; sharing.stint < kLongestStint && sharing.due[tier] == 0; ++tier) {
    sharing.stint *= 2;
  }
}

Sharing plan_minibatches(const Workload& workload, int most_parts, double caution) {
  // Without a step size to adapt, a batch must not correct one error many times over.
  const double batch = workload.tuned_step ? static_cast<double>(workload.terms) / 64
                                           : 0.5 / (caution * strongest_pull(workload));
  const auto terms = static_cast<Index>(std::clamp<double>(batch, 1, kLongestStint));
  const auto parts = static_cast<int>(std::min<Index>(most_parts, terms));
  return {.parts = parts, .stint = terms / parts};
}

}  // namespace

double Workload::step_time() const {
  constexpr Index kNumbersInCache = Index{1} << 20;
  const double per_variable = variables * width > kNumbersInCache ? 5 : 1;
  return overhead + (term_size * (per_variable + static_cast<double>(width)));
}

Sharing plan_sharing(const Workload& workload, Schedule schedule, int threads, double caution) {
  const double epoch = static_cast<double>(workload.terms) * workload.step_time();
  const auto most_parts =
      static_cast<int>(std::clamp<double>(epoch / kEpochWorthAThread, 1, threads));
  if (schedule == Schedule::kSynchronous) return plan_minibatches(workload, most_parts, caution);
  Sharing sharing{.parts = most_parts, .stint = kLongestStint};
  if (most_parts == 1 || schedule == Schedule::kLocked || schedule == Schedule::kRoundRobin) {
    return sharing;
  }

  const bool replicas = suits_replicas(workload, most_parts);
  const std::vector<Candidate> candidates = find_candidates(workload, replicas, caution);
  const double strongest = most_parts > 2 ? caution * strongest_pull(workload) : 0;
  sharing.parts =
      best_parts(workload, candidates, schedule == Schedule::kRepeatable, most_parts, strongest);
  if (sharing.parts == 1) return sharing;
  sharing.replicas = replicas;
  arrange_tiers(candidates, sharing);
  // Each epoch begins and ends with an exchange of everything.
  const double copying = 6 * kExchangeOfNumber * static_cast<double>(workload.width) *
                         static_cast<double>(candidates.size());
  sharing.fewest_terms = static_cast<Index>((kEpochWorthAThread + copying) / workload.step_time());
  return sharing;
}

}  // namespace longgrain::sgd
