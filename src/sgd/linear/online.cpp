// Learning from a stream. Feature j, met n_j times with a mean square of m_j, has the step size
// 1 / (curvature m_j sqrt(n_j l)) in rows of l entries. That falls as AdaGrad's does, but does
// not depend on the units of the features or the labels, and so needs no tuning.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "longgrain/sgd/linear.hpp"
#include "sgd/linear/blocks.hpp"
#include "sgd/linear/row_steps.hpp"
#include "sgd/linear/sweeper.hpp"
#include "sgd/plain_sgd.hpp"
#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

// A block is the weights, their step size, and a row's share of their penalty.
constexpr Index width_for(Index outputs) { return outputs + 2; }

class OnlineSteps final : public StepsOf<OnlineSteps, RowSteps<Steps>> {
 public:
  OnlineSteps(const Problem& problem, int parts) { attach(problem, parts); }

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    const Problem& data = problem();
    const Row row = next_row(terms, part, view.values, width_for(data.outputs()));
    const Index outputs = data.outputs();
    const Index width = width_for(outputs);
    double* u = scratch(part);
    find_scores(data, row, view, width, outputs, u);
    data.loss.multipliers(u, data.labels[*terms], u);

    // Damped by how much the row's own score answers, so that no step overshoots.
    double response = 0;
    for_each_entry(data, row, [&](Index feature, double x) {
      response += x * x * view.load(view.at(feature, width) + outputs);
    });
    const double weight = data.weight(*terms);
    const double damped = weight / (1 + (weight * data.loss.curvature() * response));
    for_each_entry(data, row, [&](Index feature, double x) {
      double* block = view.at(feature, width);
      const double step = view.load(block + outputs);
      const double share = view.load(block + outputs + 1);
      for (Index k = 0; k < outputs; ++k) {
        const double w = view.load(block + k);
        const double moved = w + (step * damped * u[k] * x);
        view.replace(block + k, w, proximal(moved, data.penalty_of(feature), step * share));
      }
    });
  }
};

// Adds the batch to the counts and squares, which are laid out as Problem::usage.
std::vector<double> remember(const Problem& problem, const OnlineModel& online) {
  std::vector<double> sums = online.feature_sums;
  if (sums.empty()) sums.resize(problem.usage.size());
  const auto valid = [](double number) { return std::isfinite(number) && number >= 0; };
  if (std::ssize(sums) != problem.usage.size() || !std::ranges::all_of(sums, valid) ||
      !valid(online.weight_seen)) {
    reject("what the model remembers of earlier batches does not fit ", problem.features(),
           " features");
  }
  // A model that comes from `fit` has no sums, so this batch must speak for its samples too.
  const double weight_seen = online.weight_seen + problem.total_weight;
  const double times = online.feature_sums.empty() ? weight_seen / problem.total_weight : 1;
  for (Index at = 0; at < std::ssize(sums); ++at) sums[at] += times * problem.usage[at];
  // The intercept's count is that of the rows, even if there is no intercept.
  if (problem.scaling == 0) sums[sums.size() - 2] += times * static_cast<double>(problem.samples());
  // A free intercept's scale differs from batch to batch, so its squares are for this one's.
  sums.back() = weight_seen * problem.scaling * problem.scaling;
  return sums;
}

void set_step_sizes(const Problem& problem, std::span<const double> sums, double batch_share,
                    Blocks& blocks) {
  double entries = 0;
  for (Index at = 0; at < std::ssize(sums); at += 2) entries += sums[at];
  const double typical_size = std::max(entries / std::max(sums[sums.size() - 2], 1.0), 1.0);
  const Index outputs = problem.outputs();
  blocks.for_each([&](Index feature, double* block) {
    const double count = sums[2 * feature];
    const double stiffness = problem.loss.curvature() * sums[(2 * feature) + 1];
    const double step = stiffness > 1e-300 ? std::sqrt(count / typical_size) / stiffness : 0;
    block[outputs] = step;
    block[outputs + 1] *= batch_share;
    for (Index k = 0; k < outputs && problem.touches(feature) == 0; ++k) {
      block[k] = proximal(block[k], problem.penalty_of(feature), step * batch_share);
    }
  });
}

}  // namespace

Report fit_batch(const Samples& x, std::span<const double> y, OnlineModel& online,
                 const LinearOptions& options) {
  Context context(options);
  const Problem problem(x, y, options, context);
  const bool fresh = online.model.weights.empty() && online.model.intercepts.empty();
  Vector point = problem.start(fresh ? nullptr : &online.model, context);
  // One batch may hold one class alone, and says little of how common the classes are.
  if (fresh && options.loss != Loss::kSquared) std::ranges::fill(point, 0);
  std::vector<double> sums = remember(problem, online);
  const double weight_seen = online.weight_seen + problem.total_weight;

  const Index width = width_for(problem.outputs());
  Blocks blocks(problem, width, point, context);
  set_step_sizes(problem, sums, problem.total_weight / weight_seen, blocks);
  OnlineSteps steps(problem, context.team.size());
  Workload workload = describe_workload(problem, width, kPlainSgdGain, context);
  workload.sticky_zeros = options.l1 > 0;
  Scheduler scheduler(workload, blocks.numbers(), options.schedule, context);
  scheduler.run(steps, scramble(options.seed) + std::bit_cast<std::uint64_t>(weight_seen));
  blocks.read_point(point);

  Report report{.conflicts = problem.conflicts, .staleness = scheduler.staleness()};
  report.summary.status = context.monitor.out_of_time() ? Status::kTimeLimit : Status::kConverged;
  report.summary.iterations = 1;
  Vector losses(problem.samples());
  Sweeper(problem, context).run({.point = point, .visit = [&](Index at, const double* z) {
                                   losses[at] = problem.weight(at) * problem.loss.value(z, y[at]);
                                 }});
  report.objective = accurate_sum(losses);
  if (!std::isfinite(report.objective)) throw Diverged("the batch's loss overflowed");
  online = {problem.model_at(point), std::move(sums), weight_seen};
  close_summary(report.summary, "online", context);
  return report;
}

}  // namespace longgrain::sgd
