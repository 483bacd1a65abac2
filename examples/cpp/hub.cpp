// Least squares through the parameter hub. Each worker sees only a share of the features, so none
// could fit the weights alone. The workers here are threads. To run them on several machines, give
// each process one rank, and all the same hub::folder_store.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <future>
#include <longgrain/hub/client.hpp>
#include <random>
#include <vector>

namespace {

namespace hub = longgrain::hub;
namespace train = longgrain::train;

constexpr int kWorkers = 4;
constexpr int kFeatures = 32;
constexpr int kBatch = 16;

float true_weight(int feature) { return std::sin(static_cast<float>(feature)); }

std::vector<float> batch_gradient(const std::vector<float>& weights, int rank,
                                  std::mt19937& random) {
  std::normal_distribution<float> normal;
  std::vector<float> gradient(kFeatures);
  std::vector<float> sample(kFeatures);
  for (int drawn = 0; drawn < kBatch; ++drawn) {
    float residual = 0;
    for (int feature = rank; feature < kFeatures; feature += kWorkers) {
      sample[feature] = normal(random);
      residual += sample[feature] * (weights[feature] - true_weight(feature));
    }
    for (int feature = 0; feature < kFeatures; ++feature) {
      gradient[feature] += residual * sample[feature] / kBatch;
    }
  }
  return gradient;
}

std::vector<float> fit(int rank, const std::shared_ptr<hub::Store>& store) {
  std::mt19937 random(rank);
  std::vector<float> weights(kFeatures);
  hub::ClientOptions options;
  options.rank = rank;
  options.job.workers = kWorkers;
  options.member.store = store;
  hub::Client<float> client({{.size = kFeatures, .values = weights.data()}}, options);

  const std::array<train::Rule, 1> rules{train::Sgd{.lr = 0.4, .momentum = 0.5}};
  for (int step = 0; step < 100; ++step) {
    client.begin(rules);
    client.push(0, batch_gradient(weights, rank, random));  // With more tensors, as each is ready.
    client.step(rules);                                     // Writes the new weights.
  }
  client.close();
  return weights;
}

}  // namespace

int main() {
  const auto store = hub::memory_store();
  std::array<std::future<std::vector<float>>, kWorkers - 1> others;
  for (int rank = 1; rank < kWorkers; ++rank) {
    others[rank - 1] = std::async(std::launch::async, fit, rank, store);
  }
  const std::vector<float> weights = fit(0, store);

  int alike = 1;
  for (auto& other : others) alike += other.get() == weights ? 1 : 0;
  float error = 0;
  for (int feature = 0; feature < kFeatures; ++feature) {
    error = std::max(error, std::abs(weights[feature] - true_weight(feature)));
  }
  std::printf("%d workers with the same bits: largest error %.3f\n", alike, error);
}
