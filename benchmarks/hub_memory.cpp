// A server's arithmetic with the network taken away: tall and wide aggregation of gradients that
// lie in memory, beside plain streaming loops over as much memory.
#include <algorithm>
#include <bit>
#include <cmath>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <span>
#include <stdexcept>
#include <vector>

#include "base/buffer.hpp"
#include "base/resources.hpp"
#include "base/scramble.hpp"
#include "hub/numeric/tally.hpp"
#include "timing.hpp"

namespace longgrain::hub {
namespace {

constexpr int kWorkers = 8;
constexpr int kTensors = 6;
constexpr Index kTensorSize = Index{1} << 20;
constexpr Index kSize = kTensors * kTensorSize;
constexpr int kWarmUp = 2;  // Steps until the moments exist, and the blocks' pages are touched.
constexpr int kRounds = 15;

struct Optimizer {
  const char* name;
  train::Rule rule;
  int moments;

  // For each parameter: every gradient is read, and the value and its moments are read and written.
  [[nodiscard]] int words() const { return kWorkers + (2 * (1 + moments)); }
};

// The first parameters, and then each worker's gradient.
std::vector<float> make_inputs() {
  std::vector<float> inputs((1 + kWorkers) * kSize);
  for (Index at = 0; at < std::ssize(inputs); ++at) {
    inputs[at] = static_cast<float>(scrambled_fraction(at)) - 0.25F;
  }
  return inputs;
}

// The model in pieces of one size. As on a server, a gradient is freed once it is summed, and the
// old state is kept until the step is whole.
class Pieces {
 public:
  Pieces(std::span<const float> inputs, Index size, const train::Rule& rule)
      : inputs_(inputs), size_(size), rule_(rule), kept_(kSize / size), staged_(kept_.size()) {
    for (Index piece = 0; piece < count(); ++piece) kept_[piece].values = block_of(0, piece);
  }

  [[nodiscard]] Index count() const { return std::ssize(kept_); }

  void receive_gradients() {
    gradients_.clear();
    for (Index piece = 0; piece < count(); ++piece) {
      for (int worker = 0; worker < kWorkers; ++worker) {
        gradients_.push_back(block_of(1 + worker, piece));
      }
    }
  }

  [[nodiscard]] Block sum(Index piece) {
    Tally tally(arithmetic_, kWorkers, false);
    for (int worker = 0; worker < kWorkers; ++worker) {
      tally.add(worker, std::move(gradients_[(piece * kWorkers) + worker]), 1);
    }
    return tally.take_sum();
  }

  void update(Index piece, const Block& sum) {
    const Update& old = kept_[piece];
    staged_[piece] = arithmetic_.update(old.values, old.moments, sum, kWorkers, rule_);
  }

  void commit() { std::ranges::move(staged_, kept_.begin()); }

  [[nodiscard]] float value(Index at) const {
    return reinterpret_cast<const float*>(kept_[at / size_].values.data())[at % size_];
  }

 private:
  [[nodiscard]] Block block_of(int source, Index piece) const {
    return arithmetic_.encode(&inputs_[(source * kSize) + (piece * size_)], size_);
  }

  Arithmetic arithmetic_{Precision::kFloat32, Wire::kExact};
  std::span<const float> inputs_;
  Index size_;
  train::Rule rule_;
  std::vector<Block> gradients_;
  std::vector<Update> kept_;
  std::vector<Update> staged_;
};

// One thread takes a chunk from its first gradient to its new values.
void step_tall(Pieces& chunks, Team& team) {
  team.run(team.size(), [&](int thread) {
    for (Index chunk = thread; chunk < chunks.count(); chunk += team.size()) {
      chunks.update(chunk, chunks.sum(chunk));
    }
  });
  chunks.commit();
}

// All threads sum one tensor, wait for each other, and then update it.
void step_wide(Pieces& slices, Team& team) {
  std::vector<Block> sums(team.size());
  for (Index first = 0; first < slices.count(); first += team.size()) {
    team.run(team.size(), [&](int thread) { sums[thread] = slices.sum(first + thread); });
    team.run(team.size(), [&](int thread) { slices.update(first + thread, sums[thread]); });
  }
  slices.commit();
}

// The same steps by the fused optimizer, on gradients that a plain loop has summed.
std::vector<float> expected_values(std::span<const float> inputs, const train::Rule& rule) {
  std::vector<float> values(kSize);
  std::vector<float> sum(kSize);
  std::vector<float> moments(2 * kSize);
  for (Index at = 0; at < kSize; ++at) {
    values[at] = inputs[at];
    for (int worker = 0; worker < kWorkers; ++worker)
      sum[at] += inputs[((1 + worker) * kSize) + at];
  }
  for (int step = 1; step <= kWarmUp + kRounds; ++step) {
    const train::Slice<float> slice{
        kSize, 0, values.data(), sum.data(), moments.data(), &moments[kSize], nullptr, step};
    train::fused_step(std::span(&slice, 1), rule, {}, {.gradient_scale = kWorkers});
  }
  return values;
}

void check(const Pieces& pieces, const std::vector<float>& expected) {
  for (Index at = 0; at < kSize; ++at) {
    if (pieces.value(at) != expected[at]) {
      throw std::runtime_error("aggregation disagrees with the fused optimizer");
    }
  }
}

void measure(std::span<const float> inputs, const Optimizer& optimizer, int threads) {
  Team team(threads);
  Pieces chunks(inputs, JobOptions{}.chunk_bytes / Index{sizeof(float)}, optimizer.rule);
  Pieces slices(inputs, kTensorSize / threads, optimizer.rule);
  const Index streamed = optimizer.words() * kSize / 2;
  Buffer<float> target(streamed);
  Buffer<float> source(streamed);
  std::fill_n(source.data(), streamed, 1.0F);

  const double bytes = optimizer.words() * static_cast<double>(kSize * sizeof(float));
  std::vector<double> stream;
  std::vector<double> tall;
  std::vector<double> wide;
  for (int round = -kWarmUp; round < kRounds; ++round) {
    if (round == 0) stream = tall = wide = {};
    chunks.receive_gradients();
    slices.receive_gradients();
    // This also drives the gradients out of the caches.
    stream.push_back(streaming_bandwidth(target.data(), source.data(), streamed, team));
    tall.push_back(bytes / seconds_for([&] { step_tall(chunks, team); }));
    wide.push_back(bytes / seconds_for([&] { step_wide(slices, team); }));
  }
  const std::vector<float> expected = expected_values(inputs, optimizer.rule);
  check(chunks, expected);
  check(slices, expected);

  std::cout << std::fixed << std::setprecision(1) << "| " << optimizer.name << " | " << threads
            << " | " << median(stream) / 1e9 << " |";
  for (const std::vector<double>& rates : {tall, wide}) {
    std::vector<double> shares(kRounds);
    std::ranges::transform(rates, stream, shares.begin(), std::divides());
    std::cout << ' ' << 1e3 * bytes / median(rates) << " | " << median(rates) / 1e9 << " | "
              << std::lround(100 * median(shares)) << "% |";
  }
  std::cout << '\n' << std::flush;
}

void measure_all() {
  std::cout
      << "| optimizer | threads | streaming, GB/s | tall, ms | GB/s | share | wide, ms | GB/s "
         "| share |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n";
  // A power of two, so that a tensor's slices are equal.
  const auto most = static_cast<int>(std::bit_floor(static_cast<unsigned>(available_cores())));
  const std::vector<float> inputs = make_inputs();
  for (const int threads : {most, 1}) {
    measure(inputs, {"SGD with momentum", train::Sgd{.lr = 0.01, .momentum = 0.9}, 1}, threads);
    measure(inputs, {"AdamW", train::Adam{.weight_decay = 0.01}, 2}, threads);
  }
}

}  // namespace
}  // namespace longgrain::hub

int main() try { longgrain::hub::measure_all(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
