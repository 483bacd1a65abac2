// Sparse proximal SAGA (Pedregosa, Leblond and Lacoste-Julien 2017). It remembers each sample's
// latest multipliers u_i and v = sum_i weight_i x_i u_i'. On sample i, whose multipliers have
// changed by du, each weight that it touches becomes
//
//   proximal(w_j + step (weight_i du x_ij + v_j / d_j), step / d_j),
//
// where d_j rows hold feature j. The noise of that vanishes at the optimum, so the step is
// constant.
#include <algorithm>

#include "sgd/linear/blocks.hpp"
#include "sgd/linear/methods.hpp"
#include "sgd/linear/row_steps.hpp"
#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

// A block is w, v and 1 / d.
constexpr Index width_for(Index outputs) { return (2 * outputs) + 1; }

class SagaSteps final : public StepsOf<SagaSteps, RowSteps<Steps>> {
 public:
  SagaSteps(const Problem& problem, std::span<double> multipliers, int parts)
      : multipliers_(multipliers.data()) {
    attach(problem, parts);
  }

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    const Problem& data = problem();
    const Row row = next_row(terms, part, view.values, width_for(data.outputs()), multipliers_);
    with_outputs(data.outputs(), [&, step = step_size](auto outputs) {
      const Index width = width_for(outputs);
      double* change = scratch(part);
      find_scores(data, row, view, width, outputs, change);
      data.loss.multipliers(change, data.labels[*terms], change);
      double* u = multipliers_ + (*terms * outputs);
      for (Index k = 0; k < outputs; ++k) {
        change[k] = data.weight(*terms) * (change[k] - std::exchange(u[k], change[k]));
      }
      for_each_entry(data, row, [&](Index feature, double x) {
        double* block = view.at(feature, width);
        const double share = view.load(block + width - 1);
        for (Index k = 0; k < outputs; ++k) {
          const double w = view.load(block + k);
          const double v = view.load(block + outputs + k);
          const double moved = w + (step * ((change[k] * x) + (v * share)));
          view.replace(block + k, w, proximal(moved, data.penalty_of(feature), step * share));
          view.add(block + outputs + k, change[k] * x);
        }
      });
    });
  }

  double step_size = 0;

 private:
  double* multipliers_;
};

// Half of what would fit the stiffest sample in one step.
double safe_step(const Problem& problem, Context& context) {
  const double stiffest = largest_over(context, problem.samples(), 1, [&](Index at) {
    return problem.weight(at) * (problem.row_squares[at] + (problem.scaling * problem.scaling));
  });
  return 0.5 / std::max(stiffest * problem.loss.curvature(), 1e-300);
}

}  // namespace

void solve_saga(const Fitting& fitting, std::span<const double> start) {
  const Problem& problem = fitting.problem;
  Context& context = fitting.context;
  Judge& judge = fitting.judge;
  context.monitor.enter_stage("SAGA");
  const Index outputs = problem.outputs();
  Blocks blocks(problem, width_for(outputs), start, context);
  blocks.clear_unused();
  Vector point(problem.point_size());
  Vector multipliers(problem.samples() * outputs);
  const auto recombine = [&] {
    fitting.sweeper.combine(multipliers, point);
    blocks.for_each([&](Index feature, double* block) {
      std::copy_n(&point[feature * outputs], outputs, block + outputs);
    });
  };
  if (fitting.options.warm_start) {
    problem.fit_multipliers(judge.scores(), multipliers, context);
    recombine();
  }

  SagaSteps steps(problem, multipliers, context.team.size());
  steps.step_size = safe_step(problem, context);
  fitting.report.step = steps.step_size;
  const double gain = steps.step_size * problem.loss.curvature() * problem.all_squares /
                      static_cast<double>(problem.samples());
  Workload workload = describe_workload(problem, width_for(outputs), gain, context);
  workload.sticky_zeros = problem.penalty.l1 > 0;
  Scheduler scheduler(workload, blocks.numbers(), fitting.options.schedule, context);

  Pace pace(fitting);
  Index epochs = 0;
  do {
    const Index look = epochs + std::max<Index>(4, epochs / 4);
    for (; epochs < look && !context.monitor.exhausted(); ++epochs) {
      scheduler.run(steps, scramble(fitting.options.seed) + epochs);
      context.monitor.count(1);
    }
    blocks.read_point(point);
    judge.examine(point);
    if (judge.satisfied() || pace.too_slow(static_cast<double>(epochs))) break;
    if (judge.latest_is_far_worse()) {  // Only stale reads can do that.
      scheduler.slow_down();
      blocks.for_each([&](Index feature, double* block) {
        std::copy_n(&judge.point()[feature * outputs], outputs, block);
      });
      std::ranges::fill(multipliers, 0);
    }
    if (scheduler.parts() > 1 || judge.latest_is_far_worse()) recombine();
  } while (!context.monitor.exhausted());
  fitting.report.staleness = scheduler.staleness();
}

}  // namespace longgrain::sgd
