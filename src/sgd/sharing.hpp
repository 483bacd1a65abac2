// Decides how many threads step, and which variables each keeps a copy of.
//
// A variable that two cores write to moves between their caches on every touch, which costs more
// than the step. So each thread works on a copy of the common variables, and now and then exchanges
// its changes. Meanwhile all threads correct the same error, so a variable is exchanged before the
// others can have corrected much of it: every 2^tier steps, with a lower tier for a stronger pull.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/index.hpp"
#include "longgrain/sgd/engine.hpp"

namespace longgrain::sgd {

constexpr Index kMostVariables = std::numeric_limits<std::int32_t>::max() - 1;

// The share of an error in a variable that one step corrects, on average.
struct Pull {
  Index variable;
  double strength;
};

struct Workload {
  Index terms = 0;
  Index variables = 0;
  Index width = 1;
  double term_size = 1;  // The mean number of variables.
  double overhead = 0;   // The nanoseconds of a step beside those spent on its variables.

  // For each variable, the number of terms that touch it and the sum of its squared coefficients.
  std::span<const double> usage;
  double all_squares = 1;
  double gain = 1;          // The share of its own term's error that a step corrects.
  std::vector<Pull> joint;  // For variables that move together, and so faster than each alone.

  bool tuned_step = false;    // The step size is found by trial, so it adapts to a minibatch.
  bool sticky_zeros = false;  // Steps pull variables to exactly zero, and no further.

  [[nodiscard]] double touches(Index variable) const { return usage[2 * variable]; }
  [[nodiscard]] double squares(Index variable) const { return usage[(2 * variable) + 1]; }
  [[nodiscard]] double step_time() const;  // Roughly, in nanoseconds.
};

struct Sharing {
  static constexpr int kTiers = 64;

  int parts = 1;
  bool replicas = false;             // Each part has a copy of every variable.
  std::vector<std::int32_t> copied;  // By tier.
  std::array<Index, kTiers> due{};   // How many of them are in each tier or a lower one.
  Index stint = 0;                   // A part's steps between exchanges, or in one round.
  Index fewest_terms = 0;            // A shorter epoch is quicker on one thread.
};

// `caution` multiplies every pull.
Sharing plan_sharing(const Workload& workload, Schedule schedule, int threads, double caution);

}  // namespace longgrain::sgd
