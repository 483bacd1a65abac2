// Stochastic gradient descent on a sum of terms that each touch few variables.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/base/summary.hpp"

namespace longgrain::sgd {

/// How threads share the variables. With one thread all but kSynchronous are the serial method.
enum class Schedule : std::uint8_t {
  kLockFree,     ///< Hogwild!: no thread ever waits for another.
  kLocked,       ///< A step holds a lock on each variable that it touches.
  kRoundRobin,   ///< Gradients are taken side by side, and written in turn.
  kSynchronous,  ///< All gradients of a minibatch are taken at one point.
  kRepeatable,   ///< Parallel, and the same bits for the same seed and `threads`.
};

/// A schedule's name: "lock_free", "locked", "round_robin", "synchronous" or "repeatable".
[[nodiscard]] std::string_view to_string(Schedule schedule);
/// The schedule of that name. Throws std::invalid_argument, which lists the names.
[[nodiscard]] Schedule parse_schedule(std::string_view name);

/// How much the terms get in each other's way, as Niu, Recht, Ré and Wright measure it.
struct Conflicts {
  std::int64_t largest_term = 0;  ///< The most variables in one term.
  double variable_share = 0;      ///< The largest share of the terms that touch one variable.
  double overlap_share = 0;       ///< An upper bound on the largest share that overlap one term.
};

/// How many steps of other threads a step could not yet see. It is sampled.
struct Staleness {
  double mean = 0;
  std::int64_t most = 0;
};

/// The state of a run at a point where it took the objective.
struct Checkpoint {
  std::int64_t epoch = 0;
  double seconds = 0;
  double objective = 0;
};

/// What every solver on the engine reports.
struct Report {
  Summary summary;  ///< An iteration is an epoch: one step for each term.
  double objective = 0;
  std::optional<double> step;  ///< The first step size, if the method has one.
  Conflicts conflicts;
  Staleness staleness;
  std::vector<Checkpoint> history;
};

/// Thrown when steps make the objective grow or overflow, and may not be made smaller.
class Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options of every solver on the engine.
struct Options : Controls {
  Schedule schedule = Schedule::kLockFree;
  std::uint64_t seed = 0;
  std::optional<double> step;  ///< Of the first epoch. By default it is found by trial.
  double decay = 0.9;          ///< What the step is multiplied by after each epoch.
};

/// The function to minimise. A variable is a block of `width()` numbers. All members are called
/// from several threads at once.
class Terms {
 public:
  Terms() = default;
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;
  virtual ~Terms() = default;

  /// The number of terms.
  [[nodiscard]] virtual std::int64_t size() const = 0;
  [[nodiscard]] virtual int width() const { return 1; }

  /// Appends the variables of a term, each once.
  virtual void variables(std::int64_t term, std::vector<std::int64_t>& out) const = 0;

  /// The value of a term. `x` holds the blocks of the term's variables, in the order above.
  [[nodiscard]] virtual double value(std::int64_t term, std::span<const double> x) const = 0;

  /// Writes a gradient or subgradient, laid out as `x`.
  virtual void gradient(std::int64_t term, std::span<const double> x,
                        std::span<double> out) const = 0;

  /// For constraints: moves one variable's block to the nearest point that is allowed.
  virtual void project(std::int64_t /*variable*/, std::span<double> /*block*/) const {}
};

/// Minimises the sum of the terms, from `x` and into it. The status is kConverged once the
/// objective has stopped moving by `tol` (1e-4) of itself, which proves nothing about the optimum.
/// If it throws, `x` is as it was.
Report minimize(const Terms& terms, std::span<double> x, const Options& options = {});

}  // namespace longgrain::sgd
