// The engine on a user's own terms.
#include <algorithm>
#include <cmath>
#include <vector>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "longgrain/sgd/engine.hpp"
#include "sgd/descent.hpp"
#include "sgd/plain_sgd.hpp"
#include "sgd/shuffle.hpp"
#include "sgd/vectors.hpp"

namespace longgrain::sgd {
namespace {

class TermSteps final : public StepsOf<TermSteps, GradientSteps> {
 public:
  TermSteps(const Terms& terms, std::span<double> values, Context& context)
      : terms_(terms),
        width_(terms.width()),
        values_(values),
        context_(context),
        scratch_(context.team.size()) {}

  template <class View>
  void step(const Index* terms, int part, const View& view) {
    Scratch& own = gather(*terms, part, view);
    own.next.assign(own.x.size(), 0);
    terms_.gradient(*terms, own.x, own.next);
    for (Index at = 0; at < std::ssize(own.variables); ++at) {
      const auto seen = std::span(own.x).subspan(at * width_, width_);
      const auto next = std::span(own.next).subspan(at * width_, width_);
      for (Index k = 0; k < width_; ++k) next[k] = seen[k] - (step_size * next[k]);
      terms_.project(own.variables[at], next);
      double* block = view.at(own.variables[at], width_);
      for (Index k = 0; k < width_; ++k) view.replace(block + k, seen[k], next[k]);
    }
  }

  void variables(Index term, int /*part*/, std::vector<Index>& out) override {
    terms_.variables(term, out);
  }

  double value(Index term, int part, const OwnView& view) override {
    return terms_.value(term, gather(term, part, view).x);
  }

  // The step that would take a typical term to 0 if it were linear.
  double guess_step() override {
    constexpr Index kSample = 1024;
    std::vector<Index> sample(std::min(kSample, terms_.size()));
    Shuffle(terms_.size(), 0).read(0, sample);
    double sizes = 0;
    double squares = 0;
    for (const Index term : sample) {
      Scratch& own = gather(term, 0, OwnView{values_.data()});
      own.next.assign(own.x.size(), 0);
      terms_.gradient(term, own.x, own.next);
      sizes += std::abs(terms_.value(term, own.x));
      for (const double slope : own.next) squares += slope * slope;
    }
    return std::isnormal(sizes / squares) ? sizes / squares : 1;
  }

  void mend_after_epoch(std::span<double> values) override {
    for_each_index(context_, std::ssize(values) / width_, 4 * width_, [&](Index variable) {
      terms_.project(variable, values.subspan(variable * width_, width_));
    });
  }

 private:
  struct alignas(128) Scratch {
    std::vector<Index> variables;
    std::vector<double> x;
    std::vector<double> next;
  };

  template <class View>
  Scratch& gather(Index term, int part, const View& view) {
    Scratch& own = scratch_[part];
    own.variables.clear();
    terms_.variables(term, own.variables);
    own.x.resize(own.variables.size() * width_);
    double* to = own.x.data();
    for (const Index variable : own.variables) {
      double* block = view.at(variable, width_);
      for (Index k = 0; k < width_; ++k) *to++ = view.load(block + k);
    }
    return own;
  }

  const Terms& terms_;
  Index width_;
  std::span<double> values_;
  Context& context_;
  std::vector<Scratch> scratch_;
};

// Calls visit(term, its variables) for each term, until that returns false.
template <class Visit>
void for_each_term(const Terms& terms, Monitor& monitor, const Visit& visit) {
  std::vector<Index> variables;
  for (Index term = 0; term < terms.size(); ++term) {
    monitor.poll_every(256, term);
    variables.clear();
    terms.variables(term, variables);
    if (!visit(term, variables)) return;
  }
}

// Checks the terms, and counts them into `usage` as Workload lays it out.
Conflicts survey(const Terms& terms, Vector& usage, Monitor& monitor) {
  const Index count = usage.size() / 2;
  Conflicts conflicts;
  for_each_term(terms, monitor, [&](Index term, const std::vector<Index>& variables) {
    conflicts.largest_term = std::max(conflicts.largest_term, std::ssize(variables));
    for (const Index variable : variables) {
      if (variable < 0 || variable >= count) {
        reject("term ", term, " touches variable ", variable, ", but x holds ", count);
      }
      double& latest_term = usage[(2 * variable) + 1];
      if (latest_term == static_cast<double>(term + 1)) {
        reject("term ", term, " lists variable ", variable, " twice");
      }
      latest_term = static_cast<double>(term + 1);
      ++usage[2 * variable];
    }
    return true;
  });
  const auto all = static_cast<double>(std::max<Index>(terms.size(), 1));
  for (Index variable = 0; variable < count; ++variable) {
    usage[(2 * variable) + 1] = usage[2 * variable];
    conflicts.variable_share = std::max(conflicts.variable_share, usage[2 * variable] / all);
  }
  for_each_term(terms, monitor, [&](Index, const std::vector<Index>& variables) {
    double overlapping = 1;
    for (const Index variable : variables) overlapping += usage[2 * variable] - 1;
    conflicts.overlap_share = std::clamp(overlapping / all, conflicts.overlap_share, 1.0);
    return conflicts.overlap_share < 1;
  });
  return conflicts;
}

void check_start(const Terms& terms, std::span<const double> x) {
  if (terms.size() < 0) reject("there are ", terms.size(), " terms, but must be at least 0");
  if (terms.width() < 1 || x.size() % terms.width() != 0) {
    reject("x has ", x.size(), " numbers, which is no multiple of the width ", terms.width());
  }
  if (std::ssize(x) / terms.width() > kMostVariables) {
    reject("x has ", x.size() / terms.width(), " variables, but the limit is ", kMostVariables);
  }
  for (std::size_t at = 0; at < x.size(); ++at) {
    if (!std::isfinite(x[at])) reject("x[", at, "] is ", x[at], ", but must be finite");
  }
}

}  // namespace

Report minimize(const Terms& terms, std::span<double> x, const Options& options) {
  Context context(options);
  check_options(options);
  check_start(terms, x);
  const Index variables = std::ssize(x) / terms.width();
  require_memory(16.0 * static_cast<double>(std::ssize(x) + variables), "SGD",
                 "use fewer variables");
  Report report;
  Vector usage(2 * variables);
  report.conflicts = survey(terms, usage, context.monitor);
  const double touches =
      std::max(1.0, sum_over(context, variables, 1, [&](Index at) { return usage[2 * at]; }));
  const double term_size = touches / static_cast<double>(std::max<Index>(terms.size(), 1));

  Vector values(std::ssize(x));
  copy(context, x, values);
  TermSteps steps(terms, values, context);
  steps.mend_after_epoch(values);
  run_plain_sgd(steps,
                {.terms = terms.size(),
                 .variables = variables,
                 .width = terms.width(),
                 .term_size = term_size,
                 .overhead = 30 + (5 * term_size),
                 .usage = usage,
                 .all_squares = touches,
                 .gain = kPlainSgdGain},
                values, options, context, report);
  std::ranges::copy(values, x.begin());
  close_summary(report.summary, "hogwild", context);
  return report;
}

}  // namespace longgrain::sgd
