// SGD on ratings of mean 0 and deviation 1. With e the error of a rating, d a row's number of
// ratings and s the noise, it minimises
//
//   sum e^2 / 2 + sum over users and items of (penalty s w(d) |p|^2 + bias_penalty b^2) / 2.
//
// Noise alone gives a row a gradient of about s sqrt(d), so a weight w(d) near sqrt(d) keeps out
// the factors that would fit nothing else. s is the least held-out RMSE so far: it starts at 1, and
// the penalty eases as the model explains more.
#pragma once

#include "base/context.hpp"
#include "longgrain/sgd/factorization.hpp"
#include "sgd/descent.hpp"
#include "sgd/factor/census.hpp"
#include "sgd/factor/grid.hpp"
#include "sgd/factor/side.hpp"

namespace longgrain::sgd::factor {

class FactorDescent final : public Descent {
 public:
  // All arguments must outlive this.
  FactorDescent(const Grid& grid, const Census& census, const FactorOptions& options,
                Context& context);

  void run_epoch(Index epoch, double step) override;
  [[nodiscard]] double objective() override;  // In the ratings' own units.
  void save() override;
  void restore() override;
  bool may_be_at_saddle(Index epochs) override;
  [[nodiscard]] double guess_step() override;

  // One more epoch, on all the ratings. It is undone if it does harm.
  void learn_held_out();

  [[nodiscard]] double rmse(Share share);  // In the ratings' own units.
  [[nodiscard]] FactorModel model();

 private:
  struct State {
    double noise = 1;
    double step = 0;  // Of the last epoch.
  };

  void sweep(Share share, std::uint64_t epoch, double step);
  [[nodiscard]] double squared_error(Share share, float lowest, float highest);
  [[nodiscard]] Penalties penalties() const;

  const Grid* grid_;
  const Census* census_;
  const FactorOptions* options_;
  Context* context_;
  Kernels kernels_;
  Side users_, items_;
  Tables tables_;
  State state_, saved_;
};

}  // namespace longgrain::sgd::factor
