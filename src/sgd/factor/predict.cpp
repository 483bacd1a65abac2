#include <algorithm>
#include <limits>
#include <utility>

#include "base/context.hpp"
#include "base/text.hpp"
#include "longgrain/sgd/factorization.hpp"
#include "sgd/factor/kernels/kernels.hpp"

namespace longgrain::sgd {
namespace {

constexpr Index kNanosecondsWorthAThread = Index{1} << 18;

void check_model(const FactorView& model) {
  const auto fits = [&](std::span<const float> factors, std::span<const float> biases) {
    return std::ssize(factors) == std::ssize(biases) * model.rank;
  };
  if (!fits(model.user_factors, model.user_biases) ||
      !fits(model.item_factors, model.item_biases)) {
    reject("the model must have ", model.rank, " factors for each bias");
  }
  if (!(model.lowest <= model.highest)) reject("the model's lowest rating is above its highest");
}

void check_numbers(std::span<const std::int32_t> numbers, Index count, std::string_view name) {
  for (Index at = 0; at < std::ssize(numbers); ++at) {
    if (numbers[at] < kUnknown || numbers[at] >= count) {
      reject(name, "[", at, "] is ", numbers[at], ", but must be from -1, for unknown, to ",
             count - 1);
    }
  }
}

std::span<const std::int32_t> rated_by(const RatedView& rated, std::int32_t user) {
  if (user == kUnknown || rated.start.empty()) return {};
  if (user + 1 >= std::ssize(rated.start) || rated.start[user] < 0 ||
      rated.start[user] > rated.start[user + 1] || rated.start[user + 1] > std::ssize(rated.item)) {
    reject("the list of what user ", user, " has rated is missing, or lies outside its array");
  }
  return rated.item.subspan(rated.start[user], rated.start[user + 1] - rated.start[user]);
}

double rating(const FactorView& model, std::int32_t user, float item_score) {
  const double bias = user == kUnknown ? 0.0 : model.user_biases[user];
  return std::clamp(model.mean + bias + item_score, model.lowest, model.highest);
}

// Scores and ranks the items for one user after another.
class Ranker {
 public:
  struct Candidate {
    float score;
    std::int32_t item;

    bool operator<(const Candidate& other) const {  // The better comes first.
      return score > other.score || (score == other.score && item < other.item);
    }
  };

  Ranker(const FactorView& model, Isa isa)
      : model_(model), kernels_(factor::kernels_for(isa)), scores_(model.item_biases.size()) {}

  std::span<const Candidate> best(std::int32_t user, std::span<const std::int32_t> rated,
                                  Index count) {
    score(user, rated);
    kept_.clear();  // A heap, with the worst on top.
    float bar = kLeftOut;
    for (std::int32_t item = 0; item < std::ssize(scores_); ++item) {
      const float total = scores_[item] + model_.item_biases[item];
      if (!(total > bar)) continue;
      if (std::ssize(kept_) == count) {
        std::ranges::pop_heap(kept_, std::less());
        kept_.pop_back();
      }
      kept_.push_back({total, item});
      std::ranges::push_heap(kept_, std::less());
      if (std::ssize(kept_) == count) bar = kept_.front().score;
    }
    std::ranges::sort_heap(kept_, std::less());
    return kept_;
  }

 private:
  static constexpr float kLeftOut = -std::numeric_limits<float>::infinity();

  void score(std::int32_t user, std::span<const std::int32_t> rated) {
    if (user == kUnknown) {
      std::ranges::fill(scores_, 0.0F);
    } else {
      kernels_.products(model_.user_factors.data() + (Index{user} * model_.rank),
                        model_.item_factors.data(), std::ssize(scores_), model_.rank,
                        scores_.data());
    }
    for (const std::int32_t item : rated) {
      if (item < 0 || item >= std::ssize(scores_)) {
        reject("user ", user, " has rated item ", item, ", which the model lacks");
      }
      scores_[item] = kLeftOut;
    }
  }

  FactorView model_;
  factor::Kernels kernels_;
  std::vector<float> scores_;
  std::vector<Candidate> kept_;
};

}  // namespace

std::vector<double> predict(const FactorView& model, std::span<const std::int32_t> users,
                            std::span<const std::int32_t> items, const Controls& controls) {
  check_model(model);
  if (users.size() != items.size()) {
    reject("there are ", users.size(), " users and ", items.size(), " items, which must pair off");
  }
  check_numbers(users, std::ssize(model.user_biases), "users");
  check_numbers(items, std::ssize(model.item_biases), "items");
  Context context(controls);
  const auto products = factor::kernels_for(context.isa).products;
  const Index rank = model.rank;
  const Index work = 16 + rank;
  std::vector<double> ratings(users.size());
  const int parts = context.team.parts_for(std::ssize(users) * work, kNanosecondsWorthAThread);
  context.sweep(parts, std::ssize(users), work, [&](int /*part*/, Range range) {
    for (Index at = range.begin; at < range.end; ++at) {
      const std::int32_t user = users[at];
      const std::int32_t item = items[at];
      float score = 0;
      if (user != kUnknown && item != kUnknown) {
        products(model.user_factors.data() + (user * rank),
                 model.item_factors.data() + (item * rank), 1, rank, &score);
      }
      ratings[at] = rating(model, user, item == kUnknown ? 0 : score + model.item_biases[item]);
    }
  });
  return ratings;
}

Recommendations recommend(const FactorView& model, const RatedView& rated,
                          std::span<const std::int32_t> users, std::int64_t count,
                          const Controls& controls) {
  check_model(model);
  check_numbers(users, std::ssize(model.user_biases), "users");
  if (count < 1) reject("count is ", count, ", but must be at least 1");
  Context context(controls);
  const Index items = std::ssize(model.item_biases);
  const Index width = std::min(count, items);
  const Index size = std::ssize(users) * width;
  require_memory(12 * static_cast<double>(size), "the table of recommendations",
                 "ask for fewer users or items at a time");
  Recommendations found{width, std::vector(size, kUnknown),
                        std::vector(size, std::numeric_limits<double>::quiet_NaN())};
  const Index work = (items * (2 + (model.rank / 8))) + (100 * width);
  const int parts =
      std::min(context.team.parts_for(std::ssize(users) * work, kNanosecondsWorthAThread),
               context.team.parts_for(std::ssize(users), 1));
  context.sweep(parts, std::ssize(users), work, [&](int /*part*/, Range range) {
    Ranker ranker(model, context.isa);
    for (Index row = range.begin; row < range.end; ++row) {
      const std::int32_t user = users[row];
      Index at = row * width;
      for (const auto [score, item] : ranker.best(user, rated_by(rated, user), width)) {
        found.items[at] = item;
        found.ratings[at++] = rating(model, user, score);
      }
    }
  });
  return found;
}

}  // namespace longgrain::sgd
