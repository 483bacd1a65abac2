#include "sgd/plain_sgd.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sgd/descent.hpp"
#include "sgd/scheduler.hpp"

namespace longgrain::sgd {
namespace {

// The best step falls with the root of the number of steps that a variable gets. A trial on a
// sample gives common variables far fewer than an epoch does, and rare ones as many.
double trial_boost(const Workload& workload, Index sample, Context& context) {
  if (sample == workload.terms) return 1;
  const double share = static_cast<double>(sample) / static_cast<double>(workload.terms);
  const double common = sum_over(context, workload.variables, 1, [&](Index variable) {
    return workload.touches(variable) * std::min(workload.touches(variable) * share, 1.0);
  });
  const double all = static_cast<double>(workload.terms) * workload.term_size;
  return std::pow(share, -0.5 * std::min(common / std::max(all, 1.0), 1.0));
}

class ScheduledDescent final : public Descent {
 public:
  ScheduledDescent(GradientSteps& steps, const Workload& workload, std::span<double> values,
                   const Options& options, Context& context)
      : scheduler_(workload, values, options.schedule, context),
        steps_(steps),
        context_(context),
        values_(values),
        saved_(std::ssize(values)),
        terms_(workload.terms),
        width_(workload.width),
        term_time_(static_cast<Index>(workload.step_time())),
        seed_(scramble(options.seed)) {
    constexpr Index kSample = 2048;
    sample_.resize(std::min(terms_, 2 * kSample));
    Shuffle(terms_, seed_).read(0, sample_);
    stepped_ = terms_ > 2 * kSample ? kSample : terms_;
    trial_boost_ = trial_boost(workload, stepped_, context);
  }

  void run_epoch(Index epoch, double step) override {
    steps_.step_size = step;
    scheduler_.run(steps_, seed_ + 1 + epoch);
    steps_.mend_after_epoch(values_);
  }

  double objective() override {
    std::vector<double> sums(parts_for_loop(context_, terms_, term_time_));
    context_.sweep(static_cast<int>(sums.size()), terms_, term_time_, [&](int part, Range range) {
      AccurateSum sum;
      for (Index term = range.begin; term < range.end; ++term) {
        sum.add(steps_.value(term, part, {values_.data()}));
      }
      sums[part] += sum.value();
    });
    return accurate_sum(sums);
  }

  void save() override { copy(context_, values_, saved_); }
  void restore() override { copy(context_, saved_, values_); }
  double guess_step() override { return steps_.guess_step() / trial_boost_; }

  // The terms that were stepped on speak for themselves, and as many others for all the rest.
  double try_step(double step) override {
    const auto stepped = std::span<const Index>(sample_).first(stepped_);
    const auto others = std::span<const Index>(sample_).subspan(stepped_);
    steps_.step_size = step * trial_boost_;
    if (step > 0) scheduler_.run(steps_, seed_, stepped);
    double objective = sum_of(stepped);
    if (!others.empty()) {
      objective += sum_of(others) * static_cast<double>(terms_ - stepped_) /
                   static_cast<double>(others.size());
    }
    undo(stepped);
    return objective;
  }

  [[nodiscard]] Staleness staleness() const { return scheduler_.staleness(); }

 private:
  double sum_of(std::span<const Index> terms) {
    double sum = 0;
    for (const Index term : terms) {
      context_.monitor.poll();
      sum += steps_.value(term, 0, {values_.data()});
    }
    return sum;
  }

  void undo(std::span<const Index> terms) {
    std::vector<Index> variables;
    for (const Index term : terms) {
      variables.clear();
      steps_.variables(term, 0, variables);
      for (const Index variable : variables) {
        for (Index at = variable * width_; at < (variable + 1) * width_; ++at) {
          values_[at] = saved_[at];
        }
      }
    }
  }

  Scheduler scheduler_;
  GradientSteps& steps_;
  Context& context_;
  std::span<double> values_;
  Vector saved_;
  Index terms_;
  Index width_;
  Index term_time_;
  std::uint64_t seed_;
  std::vector<Index> sample_;
  Index stepped_ = 0;  // How many of those a trial steps on.
  double trial_boost_ = 1;
};

}  // namespace

void run_plain_sgd(GradientSteps& steps, Workload workload, std::span<double> values,
                   const Options& options, Context& context, Report& report) {
  workload.tuned_step = true;
  ScheduledDescent descent(steps, workload, values, options, context);
  descend(descent, options, context.monitor, report);
  report.staleness = descent.staleness();
}

}  // namespace longgrain::sgd
