#include "longgrain/sgd/factorization.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <thread>

#include "base/scramble.hpp"
#include "longgrain/base/errors.hpp"
#include "sgd/factor/rota.hpp"
#include "train/rejects.hpp"

namespace longgrain::sgd {
namespace {

// Ratings of rank 2, plus noise whose deviation is 0.1.
struct Sample {
  Sample(int user_count, int item_count, Index size) : users(user_count), items(item_count) {
    const auto centred = [](std::uint64_t key) { return (2 * scrambled_fraction(key)) - 1; };
    for (Index at = 0; at < size; ++at) {
      const Index u = scrambled_below(scramble(1) + at, users);
      const Index i = scrambled_below(scramble(2) + at, items);
      user.push_back(static_cast<int>(u));
      item.push_back(static_cast<int>(i));
      value.push_back(3 + (centred(4 * u) * centred((4 * i) + 1)) +
                      (centred((4 * u) + 2) * centred((4 * i) + 3)) +
                      (0.1 * std::numbers::sqrt3 * centred(scramble(3) + at)));
    }
  }
  [[nodiscard]] Ratings view() const { return {users, items, user, item, value}; }

  int users, items;
  std::vector<std::int32_t> user, item;
  std::vector<double> value;
};

FactorOptions small_rank() {
  FactorOptions options;
  options.rank = 4;
  return options;
}

TEST(Factorization, ReachesTheNoiseAndReportsWhatPredictGives) {
  const Sample sample(150, 100, 8000);
  const FactorResult result = factorize(sample.view(), small_rank());
  EXPECT_EQ(result.summary.status, Status::kConverged);
  EXPECT_NEAR(result.held_out, 400, 100);
  EXPECT_NEAR(result.objective, 0.11, 0.02);
  const std::vector<double> predicted = predict(result.model.view(), sample.user, sample.item);
  double squares = 0;
  for (Index at = 0; at < 8000; ++at) squares += std::pow(predicted[at] - sample.value[at], 2);
  EXPECT_NEAR(std::sqrt(squares / 8000), result.training_rmse, 1e-5);
}

TEST(Factorization, CountsConflictsAndListsWhatWasRated) {
  const std::vector<std::int32_t> user{2, 0, 2, 2, 0};
  const std::vector<std::int32_t> item{3, 1, 0, 1, 2};
  const std::vector<double> value{1, 2, 3, 4, 5};
  FactorResult result = factorize({3, 5, user, item, value});
  EXPECT_EQ(result.conflicts.largest_term, 2);
  EXPECT_DOUBLE_EQ(result.conflicts.variable_share, 0.6);
  EXPECT_DOUBLE_EQ(result.conflicts.overlap_share, 0.8);
  EXPECT_EQ(result.rated.start, (std::vector<Index>{0, 2, 2, 5}));
  std::sort(result.rated.item.begin(), result.rated.item.begin() + 2);
  std::sort(result.rated.item.begin() + 2, result.rated.item.end());
  EXPECT_EQ(result.rated.item, (std::vector<std::int32_t>{1, 2, 0, 1, 3}));
  // Nobody rated item 4, and user 1 rated nothing.
  EXPECT_EQ(predict(result.model.view(), std::vector{1}, std::vector{4}), std::vector{3.0});
}

TEST(Factorization, ThreadsOnTheRotaRepeatExactlyAndLockFreeThreadsDoAsWell) {
  const Sample sample(400, 300, 100'000);
  FactorOptions options = small_rank();
  options.threads = 3;
  options.max_iter = 3;
  const FactorResult lock_free = factorize(sample.view(), options);
  options.schedule = Schedule::kRepeatable;
  const FactorResult first = factorize(sample.view(), options);
  const FactorResult second = factorize(sample.view(), options);
  EXPECT_EQ(first.summary.threads, 3);
  EXPECT_EQ(first.model.user_factors, second.model.user_factors);
  EXPECT_EQ(first.model.item_biases, second.model.item_biases);
  EXPECT_LT(first.objective, 0.15);
  EXPECT_NEAR(lock_free.objective, first.objective, 0.01);
}

TEST(Factorization, ThreadsVisitEachBlockOnceAndNeverShareAStripe) {
  constexpr int kSide = 7;
  Controls controls;
  controls.threads = 4;
  Context context(controls);
  for (const Schedule schedule : {Schedule::kLockFree, Schedule::kRepeatable}) {
    for (const Index block_nanoseconds : {Index{1}, Index{1} << 30}) {
      std::vector<std::atomic<int>> users(kSide);
      std::vector<std::atomic<int>> items(kSide);
      std::vector<int> visits(Index{kSide} * kSide);
      std::atomic<int> clashes = 0;
      factor::follow({kSide, 4, schedule, 1, block_nanoseconds}, context, [&](factor::Block block) {
        clashes += users[block.user_stripe]++ + items[block.item_stripe]++;
        ++visits[(block.user_stripe * kSide) + block.item_stripe];
        std::this_thread::sleep_for(std::chrono::microseconds(100 * block.item_stripe));
        --users[block.user_stripe];
        --items[block.item_stripe];
      });
      EXPECT_EQ(clashes, 0);
      EXPECT_EQ(visits, std::vector(visits.size(), 1));
    }
  }
}

TEST(Factorization, RecommendsUnratedItemsInOrderBeforeClipping) {
  const FactorModel model{1, 3, 1, 5, {0.5, 0}, {0, 1, 0, 0.25}, {1, -1}, {2, 3, 4, 1.75}};
  const Rated rated{{0, 1, 4}, {1, 0, 1, 2}};
  const Recommendations found = recommend(model.view(), rated.view(), std::vector{0, 1, -1}, 3);
  EXPECT_EQ(found.items, (std::vector{2, 0, 3, 3, kUnknown, kUnknown, 1, 3, 0}));
  EXPECT_EQ(found.ratings[0], 5);
  EXPECT_EQ(found.ratings[3], 1.5);
  EXPECT_TRUE(std::isnan(found.ratings[4]));
  EXPECT_EQ(found.ratings[6], 4);
  EXPECT_EQ(recommend(model.view(), {}, std::vector{0}, 9).items, (std::vector{1, 2, 0, 3}));

  EXPECT_REJECTS(recommend(model.view(), {}, std::vector{2}, 1), "users[0] is 2");
  EXPECT_REJECTS(recommend(model.view(), Rated{{0, 9}, {}}.view(), std::vector{0}, 1), "outside");
  EXPECT_REJECTS(recommend(model.view(), Rated{{0, 1}, {4}}.view(), std::vector{0}, 1), "item 4");
  EXPECT_REJECTS(predict(model.view(), std::vector{0}, {}), "pair off");
}

TEST(Factorization, RefusesBadInputAndStopsWhenTold) {
  Sample sample(20, 10, 100);
  FactorOptions options;
  options.schedule = Schedule::kLocked;
  EXPECT_REJECTS(factorize(sample.view(), options), "offers 'lock_free' and 'repeatable'");
  options = {};
  options.cancelled = [] { return true; };
  EXPECT_THROW((void)factorize(sample.view(), options), Cancelled);
  options = {};
  options.rank = FactorOptions::kMaxRank;
  sample.users = 2'000'000'000;
  EXPECT_THROW((void)factorize(sample.view(), options), OutOfMemory);
  sample.users = 20;
  sample.item[7] = 10;
  EXPECT_REJECTS(factorize(sample.view()), "rating 7 is of item 10");
  sample.item.pop_back();
  EXPECT_REJECTS(factorize(sample.view()), "99 items are listed");
}

}  // namespace
}  // namespace longgrain::sgd
