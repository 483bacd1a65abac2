#include "sgd/factor/factor_descent.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "base/scramble.hpp"
#include "sgd/factor/rota.hpp"

namespace longgrain::sgd::factor {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Chosen on two public sets and on generated ones, from nearly exact to nearly all noise.
constexpr double kFirstStep = 0.25;
constexpr double kFirstLength = 0.1;
constexpr double kPenaltyPerNoise = 1.1;
constexpr double kFewRatings = 20;

Index block_nanoseconds(const Grid& grid, Share share, Index stride) {
  return grid.size(share) * (4 + (stride / 4)) / (Index{grid.side()} * grid.side());
}

}  // namespace

FactorDescent::FactorDescent(const Grid& grid, const Census& census, const FactorOptions& options,
                             Context& context)
    : grid_(&grid),
      census_(&census),
      options_(&options),
      context_(&context),
      kernels_(kernels_for(context.isa)),
      users_(census.user_counts, grid.users(), options.rank, context),
      items_(census.item_counts, grid.items(), options.rank, context),
      tables_{users_.rows(), items_.rows(), users_.factors(), items_.factors(),
              Side::stride_for(options.rank)} {
  // With the users at zero, the first predictions carry no noise from the start.
  items_.randomise(kFirstLength, options.seed);
}

// The tangent to sqrt(d) at a typical row. It is firmer than sqrt(d) on rows with very few ratings,
// and on those with very many, which would otherwise fit their partners' noise.
Penalties FactorDescent::penalties() const {
  const double rows = std::sqrt(static_cast<double>(census_->user_counts.size()) *
                                static_cast<double>(census_->item_counts.size()));
  const double root =
      std::sqrt(kFewRatings + (static_cast<double>(grid_->size(Share::kAll)) / rows));
  const double weight = kPenaltyPerNoise * options_->penalty * state_.noise / 2;
  return {weight * root, weight / root, options_->bias_penalty};
}

// In standard units one step suits all data. A trial could not judge it: the factors start at a
// saddle, where every step at first only adds noise.
double FactorDescent::guess_step() { return kFirstStep; }

void FactorDescent::sweep(Share share, std::uint64_t epoch, double step) {
  users_.set_steps(step, penalties());
  items_.set_steps(step, penalties());
  const Rota rota{grid_->side(), grid_->parts(), options_->schedule,
                  scramble(scramble(options_->seed) + epoch),
                  block_nanoseconds(*grid_, share, tables_.stride)};
  follow(rota, *context_, [&](Block block) {
    const std::span<const Entry> entries = grid_->entries(block, share);
    kernels_.step(tables_, entries.data(), std::ssize(entries));
  });
}

void FactorDescent::run_epoch(Index epoch, double step) {
  state_.step = step;
  sweep(Share::kTraining, epoch, step);
}

double FactorDescent::squared_error(Share share, float lowest, float highest) {
  const int side = grid_->side();
  std::vector<double> sums(Index{side} * side);
  context_->sweep(grid_->parts(), std::ssize(sums),
                  block_nanoseconds(*grid_, share, tables_.stride), [&](int /*part*/, Range range) {
                    for (auto at = static_cast<int>(range.begin); at < range.end; ++at) {
                      const auto entries = grid_->entries({at / side, at % side}, share);
                      sums[at] = kernels_.squared_error(tables_, entries.data(),
                                                        std::ssize(entries), lowest, highest);
                    }
                  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double FactorDescent::rmse(Share share) {
  const double sum = squared_error(share, census_->standardise(census_->lowest),
                                   census_->standardise(census_->highest));
  return census_->scale * std::sqrt(sum / static_cast<double>(grid_->size(share)));
}

double FactorDescent::objective() {
  // An overflow may be in a row that no held-out rating touches.
  const double charge = users_.charge(penalties()) + items_.charge(penalties());
  if (!std::isfinite(charge)) return charge;
  if (grid_->size(Share::kHeldOut) == 0) {
    const double loss = squared_error(Share::kTraining, -kInfinity, kInfinity) / 2;
    return census_->scale * census_->scale * (loss + charge);
  }
  const double error = rmse(Share::kHeldOut);
  state_.noise = std::min(state_.noise, error / census_->scale);
  return error;
}

void FactorDescent::save() {
  users_.save();
  items_.save();
  saved_ = state_;
}

void FactorDescent::restore() {
  users_.restore();
  items_.restore();
  state_ = saved_;
}

// Where rows have few ratings, the factors grow for many epochs before the error shows it.
bool FactorDescent::may_be_at_saddle(Index epochs) {
  constexpr Index kLongestWait = 25;
  constexpr double kGrownSquare = 0.1;  // Of a user's factors, averaged over the ratings.
  if (epochs > kLongestWait || options_->rank == 0) return false;
  const double squares = 2 * users_.charge({0, 1, 0});
  return squares > 0 && squares < kGrownSquare * static_cast<double>(grid_->size(Share::kAll));
}

void FactorDescent::learn_held_out() {
  const double before = objective();
  save();
  sweep(Share::kAll, 0, state_.step / 2);  // A shorter step leaves less of its own noise.
  if (!(objective() <= before)) restore();
}

FactorModel FactorDescent::model() {
  FactorModel model{options_->rank, census_->mean, census_->lowest, census_->highest};
  users_.write(census_->scale, model.user_biases, model.user_factors);
  items_.write(census_->scale, model.item_biases, model.item_factors);
  return model;
}

}  // namespace longgrain::sgd::factor
