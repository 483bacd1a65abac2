// Least squares by gossip. Each rank sees only a share of the features, so none could fit the
// weights alone. As `gossip` it runs four threads; as `gossip_mpi`, start it with mpiexec.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <longgrain/train/gossip.hpp>
#include <random>
#include <vector>

#ifdef WITH_MPI
#include <longgrain/comm/mpi.hpp>
#else
#include <longgrain/comm/threads.hpp>
#endif

namespace {

namespace comm = longgrain::comm;
namespace train = longgrain::train;

constexpr int kFeatures = 32;
constexpr int kBatch = 16;

float true_weight(int feature) { return std::sin(static_cast<float>(feature)); }

std::vector<float> batch_gradient(const std::vector<float>& weights,
                                  const comm::Communicator& world, std::mt19937& random) {
  std::normal_distribution<float> normal;
  std::vector<float> gradient(kFeatures);
  std::vector<float> sample(kFeatures);
  for (int drawn = 0; drawn < kBatch; ++drawn) {
    float residual = 0;
    for (int feature = world.rank(); feature < kFeatures; feature += world.size()) {
      sample[feature] = normal(random);
      residual += sample[feature] * (weights[feature] - true_weight(feature));
    }
    for (int feature = 0; feature < kFeatures; ++feature) {
      gradient[feature] += residual * sample[feature] / kBatch;
    }
  }
  return gradient;
}

void fit(comm::Communicator& world) {
  std::mt19937 random(world.rank());
  std::vector<float> weights(kFeatures);
  const train::Topology topology(train::TopologyKind::kExponential, world.nodes());
  train::Gossip<float> gossip(world, topology, weights);

  for (int step = 0; step < 300; ++step) {
    // The last step's weights travel while this gradient is computed.
    gossip.step(batch_gradient(weights, world, random), train::Sgd{.lr = 0.2});
  }

  const std::vector<float> mean = gossip.mean();
  float error = 0;
  for (int feature = 0; feature < kFeatures; ++feature) {
    error = std::max(error, std::abs(mean[feature] - true_weight(feature)));
  }
  if (world.rank() == 0) std::printf("%d ranks: largest error %.3f\n", world.size(), error);
}

}  // namespace

int main() {
#ifdef WITH_MPI
  comm::run_mpi(fit);
#else
  comm::run_threads(4, fit);
#endif
}
