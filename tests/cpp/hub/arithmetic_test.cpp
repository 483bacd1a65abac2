#include "hub/numeric/arithmetic.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/scramble.hpp"
#include "hub/numeric/tally.hpp"

namespace longgrain::hub {
namespace {

using train::Adam;
using train::Rule;
using train::Sgd;

template <class T>
Block block_of(const std::vector<T>& values) {
  Block block(values.size() * sizeof(T));
  std::ranges::copy(values, reinterpret_cast<T*>(block.data()));
  return block;
}

template <class T>
std::vector<T> contents(const Block& block) {
  const auto* first = reinterpret_cast<const T*>(block.data());
  return {first, first + (block.size() / sizeof(T))};
}

template <class T>
std::vector<T> noise(Index size, std::uint64_t seed) {
  std::vector<T> values(size);
  for (Index i = 0; i < size; ++i) values[i] = (2 * scrambled_fraction((seed << 20U) + i)) - 1;
  return values;
}

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all{
      Sgd{.lr = 0.1, .weight_decay = 0.01},
      Sgd{.lr = 0.1, .momentum = 0.9, .dampening = 0.3},
      Sgd{.lr = 0.1, .momentum = 0.9, .nesterov = true, .maximize = true},
      Adam{.lr = 0.01, .weight_decay = 0.1},
      Adam{.lr = 0.01, .weight_decay = 0.1, .decoupled = false},
      Adam{.lr = 0.01, .window = 3}};
  return all;
}

template <class T>
class HubArithmetic : public testing::Test {
 protected:
  static Arithmetic on(Wire wire, Isa isa = select_isa()) {
    return {sizeof(T) == 4 ? Precision::kFloat32 : Precision::kFloat64, wire, isa};
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(HubArithmetic, Precisions);

TYPED_TEST(HubArithmetic, RoundsOnceToTheNearestEven) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  const T tie = 1 + 0x1p-8;
  const T odd_tie = 1 + 0x3p-8;
  const std::vector<std::pair<T, std::uint16_t>> cases{{0, 0x0000},
                                                       {-T{0}, 0x8000},
                                                       {tie, 0x3f80},
                                                       {std::nextafter(tie, T{2}), 0x3f81},
                                                       {-std::nextafter(tie, T{2}), 0xbf81},
                                                       {odd_tie, 0x3f82},
                                                       {std::nextafter(odd_tie, T{0}), 0x3f81},
                                                       {Limits::infinity(), 0x7f80},
                                                       {-Limits::infinity(), 0xff80},
                                                       {Limits::max(), 0x7f80},
                                                       {Limits::denorm_min(), 0x0000},
                                                       {0x1p-133, 0x0001},
                                                       {-Limits::quiet_NaN(), 0x7fc0},
                                                       {std::bit_cast<float>(0x7fffffffU), 0x7fc0}};
  for (const Isa isa : supported_isas()) {
    for (const auto& [value, bits] : cases) {
      const std::vector<T> values(19, value);
      const Block wire = this->on(Wire::kBfloat16, isa).encode(values.data(), 19);
      EXPECT_EQ(contents<std::uint16_t>(wire), std::vector(19, bits)) << to_string(isa) << value;
    }
  }
}

TYPED_TEST(HubArithmetic, DecodesWhatItEncodedAndDivides) {
  using T = TypeParam;
  const std::vector<T> values{3, -6, 0.75};
  for (const Wire wire : {Wire::kExact, Wire::kBfloat16}) {
    const Arithmetic arithmetic = this->on(wire);
    std::vector<T> back(4, 9);
    arithmetic.decode(arithmetic.encode(values.data(), 3), back.data());
    EXPECT_EQ(back, (std::vector<T>{3, -6, 0.75, 9}));
    arithmetic.decode(arithmetic.to_wire(block_of(values), 3), back.data());
    EXPECT_EQ(back, (std::vector<T>{1, -2, 0.25, 9}));
  }
  const Block exact = block_of(values);
  EXPECT_EQ(this->on(Wire::kExact).to_wire(exact).data(), exact.data());
}

TYPED_TEST(HubArithmetic, StepsAsTheFusedOptimizersAndKeepsItsInputs) {
  using T = TypeParam;
  constexpr Index kSize = 37;
  for (const Rule& rule : rules()) {
    std::vector<T> values = noise<T>(kSize, 1);
    std::vector<T> state(3 * kSize);
    Update now{.values = block_of(values)};
    for (int step = 1; step <= 7; ++step) {
      const std::vector<T> sum = noise<T>(kSize, 1 + step);
      const std::vector<T> values_before = values;
      const std::vector<T> moments_before = contents<T>(now.moments.arrays);
      const Update next =
          this->on(Wire::kExact).update(now.values, now.moments, block_of(sum), 3, rule);
      EXPECT_EQ(contents<T>(now.values), values_before);
      EXPECT_EQ(contents<T>(now.moments.arrays), moments_before);

      const train::Slice<T> slice{
          kSize, 0, values.data(), sum.data(), state.data(), &state[kSize], &state[2 * kSize],
          step};
      train::fused_step(std::span(&slice, 1), rule, {}, {.gradient_scale = 3, .threads = 1});
      now = next;
      EXPECT_EQ(contents<T>(now.result), values);
      std::vector<T> moments = contents<T>(now.moments.arrays);
      moments.resize(state.size());
      EXPECT_EQ(moments, state);
      EXPECT_EQ(now.moments.updates, step);
    }
  }
}

TYPED_TEST(HubArithmetic, GivesTheSameBitsOnEveryInstructionSet) {
  using T = TypeParam;
  const auto run = [&](Isa isa, Wire wire, Index size, const Rule& rule) {
    const Arithmetic arithmetic = this->on(wire, isa);
    Update now{.values = block_of(noise<T>(size, 1))};
    for (int workers = 1; workers <= 7; workers += 2) {
      Tally tally(arithmetic, workers, true);
      for (int slot = 0; slot < workers; ++slot) {
        tally.add(slot, arithmetic.encode(noise<T>(size, workers + slot).data(), size), 1);
      }
      const Update next =
          arithmetic.update(now.values, now.moments, tally.take_sum(), workers, rule);
      EXPECT_EQ(contents<T>(arithmetic.apply(now.values, next.result)), contents<T>(next.values));
      now = next;
    }
    return std::tuple(contents<T>(now.values), contents<T>(now.moments.arrays),
                      contents<std::byte>(arithmetic.to_wire(now.values, 7)));
  };
  for (const Wire wire : {Wire::kExact, Wire::kBfloat16}) {
    for (Index size = 1; size <= 34; ++size) {
      const Rule& rule = rules()[size % rules().size()];
      const auto expected = run(Isa::kReference, wire, size, rule);
      for (const Isa isa : supported_isas()) EXPECT_EQ(run(isa, wire, size, rule), expected);
    }
  }
}

TYPED_TEST(HubArithmetic, RoundsTheChangeAndNotTheValues) {
  using T = TypeParam;
  const T infinity = std::numeric_limits<T>::infinity();
  const Update next = this->on(Wire::kBfloat16)
                          .update(block_of<T>({1, -infinity}), {}, block_of<T>({1, 0}), 1,
                                  Sgd{.lr = 0x1p-16 + 0x1p-40});
  EXPECT_EQ(contents<T>(next.values), (std::vector<T>{1 - 0x1p-16, -infinity}));
}

TYPED_TEST(HubArithmetic, StartsAfreshOnlyTheMomentsThatAreAbsent) {
  using T = TypeParam;
  const auto step = [&](const Moments& moments, const Rule& rule) {
    return this->on(Wire::kExact).update(block_of<T>({0}), moments, block_of<T>({2}), 1, rule);
  };
  const Sgd momentum{.lr = 1, .momentum = 0.5, .dampening = 0.5};
  EXPECT_EQ(contents<T>(step({{}, 9}, momentum).moments.arrays), std::vector<T>{2});
  EXPECT_EQ(contents<T>(step({block_of<T>({8}), 0}, momentum).moments.arrays), std::vector<T>{5});
  EXPECT_EQ(contents<T>(step({block_of<T>({8}), 1}, Sgd{}).moments.arrays), std::vector<T>{8});

  const Update after_sgd = step({block_of<T>({8}), 9}, Adam{});
  EXPECT_EQ(after_sgd.moments.updates, 1);
  EXPECT_EQ(contents<T>(after_sgd.values), contents<T>(step({}, Adam{}).values));
  EXPECT_EQ(contents<T>(step({block_of<T>({3, 4}), 4}, Adam{.window = 4}).moments.arrays),
            (std::vector<T>{3, 4, 0.5}));
}

TEST(HubRules, AreCheckedAsInTheFusedStep) {
  for (const Rule& rule : rules()) EXPECT_NO_THROW(hub::check_rule(rule));
  EXPECT_THROW(hub::check_rule(train::MixOnly{}), std::invalid_argument);
  EXPECT_THROW(hub::check_rule(Sgd{.lr = -1}), std::invalid_argument);
  EXPECT_THROW(hub::check_rule(Adam{.window = 0}), std::invalid_argument);
}

TEST(Tally, SumsInTheOrderOfItsSlotsWhateverComesFirst) {
  constexpr int kSlots = 11;
  const Arithmetic arithmetic(Precision::kFloat32, Wire::kExact);
  std::vector<float> expected(100);
  std::vector<Block> blocks;
  for (int slot = 0; slot < kSlots; ++slot) {
    blocks.push_back(block_of(noise<float>(100, slot)));
    std::ranges::transform(expected, noise<float>(100, slot), expected.begin(), std::plus());
  }
  std::vector<int> order(kSlots);
  std::iota(order.begin(), order.end(), 0);
  for (int seed = 0; seed < 20; ++seed) {
    scramble_order(order, seed);
    Tally ordered(arithmetic, kSlots, true);
    Tally unordered(arithmetic, kSlots, false);
    for (const int slot : order) {
      EXPECT_FALSE(ordered.complete() || ordered.has(slot));
      ordered.add(slot, blocks[slot], 2);
      unordered.add(slot, blocks[slot], 2);
    }
    EXPECT_TRUE(ordered.complete() && ordered.has(0));
    EXPECT_EQ(ordered.count(), 2 * kSlots);
    EXPECT_EQ(contents<float>(ordered.take_sum()), expected);
    const std::vector<float> roughly = contents<float>(unordered.take_sum());
    for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(roughly.at(i), expected[i], 1e-5);
  }
}

TEST(Tally, PassesOverSlotsWithoutGradients) {
  for (const bool ordered : {false, true}) {
    const Arithmetic arithmetic(Precision::kFloat32, Wire::kExact);
    Tally none(arithmetic, 1, ordered);
    none.add(0, {}, 0);
    EXPECT_TRUE(none.complete() && none.take_sum().empty());

    const Block only = block_of<float>({1, 2});
    Tally one(arithmetic, 3, ordered);
    one.add(2, {}, 0);
    one.add(1, only, 1);
    one.add(0, {}, 0);
    EXPECT_EQ(one.count(), 1);
    EXPECT_EQ(one.take_sum().data(), only.data());
  }
}

TEST(Tally, RefusesASecondBlockForASlotAndBlocksOfOtherSizes) {
  Tally tally(Arithmetic(Precision::kFloat32, Wire::kExact), 2, false);
  tally.add(0, block_of<float>({1, 2}), 1);
  EXPECT_THROW(tally.add(0, block_of<float>({1, 2}), 1), std::invalid_argument);
  tally.add(1, block_of<float>({1}), 1);
  EXPECT_THROW(static_cast<void>(tally.take_sum()), std::invalid_argument);
}

}  // namespace
}  // namespace longgrain::hub
