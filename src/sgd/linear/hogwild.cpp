// Plain SGD on a linear model. A term is a sample's loss and its share of the penalty on each
// weight that it touches, so that a step is as sparse as the row.
#include <algorithm>
#include <vector>

#include "sgd/linear/blocks.hpp"
#include "sgd/linear/methods.hpp"
#include "sgd/linear/row_steps.hpp"
#include "sgd/plain_sgd.hpp"

namespace longgrain::sgd {
namespace {

class HogwildSteps final : public StepsOf<HogwildSteps, RowSteps<GradientSteps>> {
 public:
  HogwildSteps(const Problem& problem, int parts) { attach(problem, parts); }

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    const Problem& data = problem();
    const Row row = next_row(terms, part, view.values, data.outputs() + 1);
    with_outputs(data.outputs(), [&, step = step_size](auto outputs) {
      double* u = scratch(part);
      find_scores(data, row, view, outputs + 1, outputs, u);
      data.loss.multipliers(u, data.labels[*terms], u);
      for (Index k = 0; k < outputs; ++k) u[k] *= step * data.weight(*terms);
      for_each_entry(data, row, [&](Index feature, double x) {
        double* block = view.at(feature, outputs + 1);
        const double share = view.load(block + outputs);
        for (Index k = 0; k < outputs; ++k) {
          const double w = view.load(block + k);
          view.replace(block + k, w,
                       proximal(w + (u[k] * x), data.penalty_of(feature), step * share));
        }
      });
    });
  }

  double value(Index term, int part, const OwnView& view) override {
    const Problem& data = problem();
    // Terms mostly come in order.
    data.rows.prefetch_blocks(std::min(term + 1, data.samples() - 1), view.values,
                              data.outputs() + 1);
    const Row row = data.rows.read(term, part);
    return with_outputs(data.outputs(), [&](auto outputs) {
      double* z = scratch(part);
      find_scores(data, row, view, outputs + 1, outputs, z);
      double sum = data.weight(term) * data.loss.value(z, data.labels[term]);
      for_each_entry(data, row, [&](Index feature, double) {
        const double* block = view.at(feature, outputs + 1);
        for (Index k = 0; k < outputs; ++k) {
          sum += block[outputs] * data.penalty_of(feature).value(block[k]);
        }
      });
      return sum;
    });
  }

  double guess_step() override {
    const double stiffness = problem().loss.curvature() * problem().all_squares /
                             static_cast<double>(problem().samples());
    return 0.125 / std::max(stiffness, 1e-300);
  }
};

}  // namespace

void solve_hogwild(const Fitting& fitting, std::span<const double> start) {
  const Problem& problem = fitting.problem;
  Context& context = fitting.context;
  Blocks blocks(problem, problem.outputs() + 1, start, context);
  blocks.clear_unused();
  HogwildSteps steps(problem, context.team.size());
  Workload workload = describe_workload(problem, problem.outputs() + 1, kPlainSgdGain, context);
  workload.sticky_zeros = problem.penalty.l1 > 0;
  run_plain_sgd(steps, workload, blocks.numbers(), fitting.options, context, fitting.report);

  Vector point(problem.point_size());
  blocks.read_point(point);
  fitting.judge.examine(point);
}

}  // namespace longgrain::sgd
