#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "base/text.hpp"
#include "longgrain/sgd/factorization.hpp"
#include "sgd/factor/factor_descent.hpp"

namespace longgrain::sgd {
namespace {

using factor::Share;

void check_factor_options(const FactorOptions& options) {
  check_options(options);
  if (options.schedule != Schedule::kLockFree && options.schedule != Schedule::kRepeatable) {
    reject("schedule is '", to_string(options.schedule),
           "', but factorization offers 'lock_free' and 'repeatable': its threads never share a "
           "variable, so there is nothing to lock or to take turns at");
  }
  if (options.rank < 0 || options.rank > FactorOptions::kMaxRank) {
    reject("rank is ", options.rank, ", but must be from 0 to ", FactorOptions::kMaxRank);
  }
  require_nonnegative("penalty", options.penalty);
  require_nonnegative("bias_penalty", options.bias_penalty);
  const double fraction = options.validation_fraction.value_or(0);
  if (std::isnan(fraction) || fraction < 0 || fraction > 0.5) {
    reject("validation_fraction is ", fraction, ", but must be from 0 to 0.5");
  }
  if (options.patience < 1) reject("patience is ", options.patience, ", but must be at least 1");
}

void check_sizes(const Ratings& ratings, Index row_bytes) {
  const std::size_t size = ratings.value.size();
  if (ratings.user.size() != size || ratings.item.size() != size) {
    reject("there are ", size, " ratings, but ", ratings.user.size(), " users and ",
           ratings.item.size(), " items are listed for them");
  }
  if (size == 0) reject("there are no ratings");
  if (ratings.users < 1 || ratings.items < 1) {
    reject("there are ", ratings.users, " users and ", ratings.items,
           " items, but there must be at least one of each");
  }
  // For a rating, its entry and its place in `rated`. For a row, the point, its saved copy, the
  // result, and the counts and orders.
  const Index rows = Index{ratings.users} + ratings.items;
  require_memory(
      (16 * static_cast<double>(size)) + static_cast<double>(rows * ((3 * row_bytes) + 48)),
      concat("factorizing ", size, " ratings of ", ratings.items, " items by ", ratings.users,
             " users"),
      "use a lower rank or fewer ratings");
}

double held_fraction(const FactorOptions& options, Index ratings) {
  if (options.validation_fraction) return *options.validation_fraction;
  const auto size = static_cast<double>(ratings);
  const double wanted = std::min(0.05 * size, 100'000.0);
  return wanted < 50 ? 0 : wanted / size;
}

}  // namespace

FactorResult factorize(const Ratings& ratings, const FactorOptions& options) {
  check_factor_options(options);
  Context context(options);
  const Index row_bytes = (factor::Side::stride_for(options.rank) * 4) + Index{sizeof(factor::Row)};
  check_sizes(ratings, row_bytes);
  const Index size = std::ssize(ratings.value);

  context.monitor.enter_stage("sorting");
  const factor::Census census = factor::take_census(ratings, context);
  const factor::Grid grid(ratings, census, held_fraction(options, size), row_bytes, options.seed,
                          context);
  if (grid.size(Share::kTraining) == 0) {
    reject("validation_fraction leaves none of the ", size, " ratings to train on; set it to 0");
  }

  FactorResult result;
  factor::FactorDescent descent(grid, census, options, context);
  result.held_out = grid.size(Share::kHeldOut);
  descend(descent, options, context.monitor, result, options.patience);
  if (result.held_out > 0 && result.summary.iterations > 0 && !context.monitor.out_of_time()) {
    descent.learn_held_out();
  }

  result.training_rmse = descent.rmse(Share::kAll);
  result.model = descent.model();
  result.rated = grid.list_rated(census, context);
  result.conflicts = census.conflicts(size);
  close_summary(result.summary, "fpsgd", context);
  return result;
}

}  // namespace longgrain::sgd
