// Matrix factorization with biases. The rating of item i by user u is modelled as
//
//   mean + user_bias_u + item_bias_i + user_factor_u . item_factor_i.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "longgrain/sgd/engine.hpp"

namespace longgrain::sgd {

/// Ratings as three lists of one length, which the caller owns. Users and items are numbered from
/// 0. A pair that is listed twice counts twice.
struct Ratings {
  std::int32_t users = 0;
  std::int32_t items = 0;
  std::span<const std::int32_t> user;
  std::span<const std::int32_t> item;
  std::span<const double> value;
};

/// A model that the caller owns. The factors are `rank` numbers for each user or item in turn.
struct FactorView {
  int rank = 0;
  double mean = 0;
  double lowest = 0;  ///< Predictions are clipped to the range of the ratings.
  double highest = 0;
  std::span<const float> user_biases, item_biases;
  std::span<const float> user_factors, item_factors;
};

/// A model with arrays of its own, laid out as in FactorView.
struct FactorModel {
  int rank = 0;
  double mean = 0;
  double lowest = 0;
  double highest = 0;
  std::vector<float> user_biases, item_biases;
  std::vector<float> user_factors, item_factors;

  [[nodiscard]] FactorView view() const {
    return {rank, mean, lowest, highest, user_biases, item_biases, user_factors, item_factors};
  }
};

/// What each user has rated, in arrays that the caller owns. User u has rated `item[start[u]]` to
/// `item[start[u + 1] - 1]`, in any order.
struct RatedView {
  std::span<const std::int64_t> start;  ///< Empty if nobody has rated anything.
  std::span<const std::int32_t> item;
};

/// What each user has rated, in arrays of its own.
struct Rated {
  std::vector<std::int64_t> start;
  std::vector<std::int32_t> item;

  [[nodiscard]] RatedView view() const { return {start, item}; }
};

/// The options of `factorize`, none of which depends on the ratings' scale. The schedules are
/// kLockFree and kRepeatable.
struct FactorOptions : Options {
  static constexpr int kMaxRank = 4096;

  int rank = 32;            ///< 0 fits the biases alone.
  double penalty = 1;       ///< Multiplies a penalty on the factors that follows the noise.
  double bias_penalty = 4;  ///< A bias shrinks as if by this many more ratings at the mean.

  /// The share of the ratings that is held out, to measure the noise and to stop on, and then
  /// learnt at the end. By default it is 5%, but at most 100,000 ratings, and none if that would be
  /// under 50. With none, the fit stops on its training objective.
  std::optional<double> validation_fraction;
  int patience = 5;  ///< Stop after this many epochs that gain less than `tol` of the objective.
};

/// A fitted model, and its report. The report's objective is the RMSE of the held-out ratings, or
/// the training objective if there are none. Its staleness is zero, since no two threads ever share
/// a user or an item.
struct FactorResult : Report {
  FactorModel model;
  Rated rated;
  std::int64_t held_out = 0;
  double training_rmse = 0;  ///< Of the model returned, on all ratings.
};

/// Fits a model to the ratings. Throws Diverged if a step that was given is too long.
[[nodiscard]] FactorResult factorize(const Ratings& ratings, const FactorOptions& options = {});

/// In place of a number: a user or item that the model has not seen. Its bias and factors are zero.
inline constexpr std::int32_t kUnknown = -1;

/// The rating of `items[k]` by `users[k]`, for each k.
[[nodiscard]] std::vector<double> predict(const FactorView& model,
                                          std::span<const std::int32_t> users,
                                          std::span<const std::int32_t> items,
                                          const Controls& controls = {});

/// The best items, as a row of `width` for each user, best first. A row that runs out of items ends
/// in kUnknown and NaN.
struct Recommendations {
  std::int64_t width = 0;
  std::vector<std::int32_t> items;
  std::vector<double> ratings;
};

/// The `count` best items that each user has not rated. They are ranked before they are clipped,
/// and a tie goes to the lower number.
[[nodiscard]] Recommendations recommend(const FactorView& model, const RatedView& rated,
                                        std::span<const std::int32_t> users, std::int64_t count,
                                        const Controls& controls = {});

}  // namespace longgrain::sgd
