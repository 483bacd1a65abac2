#include "sgd/linear/problem.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "base/huge_pages.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "sgd/descent.hpp"

namespace longgrain::sgd {
namespace {

constexpr int kMostClasses = 100'000;

void check_linear_options(const LinearOptions& options) {
  check_options(options);
  require_nonnegative("l2", options.l2);
  require_nonnegative("l1", options.l1);
  if (options.intercept == Intercept::kPenalised &&
      (!std::isnormal(options.intercept_scaling * options.intercept_scaling) ||
       options.intercept_scaling < 0)) {
    reject("intercept_scaling is ", options.intercept_scaling, ", but must be finite and above 0");
  }
  if (options.loss == Loss::kMultinomial &&
      (options.classes < 2 || options.classes > kMostClasses)) {
    reject("classes is ", options.classes, ", but must be from 2 to ", kMostClasses);
  }
}

}  // namespace

Problem::Problem(const Samples& x, std::span<const double> y, const LinearOptions& options,
                 Context& context)
    : rows(x, context.team.size()),
      labels(y),
      weights(options.sample_weights),
      loss{options.loss, options.loss == Loss::kMultinomial ? options.classes : 1},
      penalty{options.l2, options.l1},
      intercept(options.intercept) {
  check_linear_options(options);
  check_labels();
  if (penalty.none() && intercept == Intercept::kPenalised) intercept = Intercept::kFree;
  // As the dual method needs. The others ask for the rest of theirs when they start.
  const auto numbers = (5.0 * static_cast<double>(point_size())) +
                       (static_cast<double>(samples()) * static_cast<double>(2 + (4 * outputs())));
  require_memory(8 * (numbers + (2.0 * static_cast<double>(features()))),
                 concat("a model of ", features(), " features by ", outputs(), " outputs"),
                 "drop the columns that are empty, or hash the features into fewer");
  survey(context);
  measure_conflicts(context);

  if (intercept == Intercept::kPenalised) scaling = options.intercept_scaling;
  // Any scale gives the same free intercept. A tenth of a row keeps it from dominating a step.
  if (intercept == Intercept::kFree) {
    scaling = std::isnormal(all_squares) ? std::sqrt(0.1 * all_squares / total_weight) : 1;
  }
  usage[2 * features()] = scaling > 0 ? static_cast<double>(samples()) : 0;
  usage[(2 * features()) + 1] = total_weight * scaling * scaling;
  all_squares += squares(features());
  find_constant_scores();
}

void Problem::check_labels() {
  if (std::ssize(labels) != samples()) {
    reject("y has ", labels.size(), " entries, but X has ", samples(), " rows");
  }
  if (!weights.empty() && std::ssize(weights) != samples()) {
    reject("there are ", weights.size(), " sample weights, but X has ", samples(), " rows");
  }
  for (Index at = 0; at < samples(); ++at) {
    const double y = labels[at];
    if (loss.kind == Loss::kSquared) {
      if (!std::isfinite(y * y)) reject("y[", at, "] is ", y, ", but its square must be finite");
    } else if (loss.kind == Loss::kMultinomial) {
      if (y != std::floor(y) || y < 0 || y >= static_cast<double>(outputs())) {
        reject("y[", at, "] is ", y, ", but must be a whole number from 0 to ", outputs() - 1);
      }
    } else if (std::abs(y) != 1) {
      reject("y[", at, "] is ", y, ", but must be -1 or 1");
    }
    if (!std::isfinite(weight(at)) || weight(at) < 0) {
      reject("sample weight ", at, " is ", weight(at), ", but must be finite and at least 0");
    }
    total_weight += weight(at);
  }
  if (!std::isnormal(total_weight)) {
    reject("the sample weights add up to ", total_weight, ", but must not all be zero or overflow");
  }
}

void Problem::find_constant_scores() {
  constant_scores.assign(outputs(), 0);
  if (intercept != Intercept::kFree) return;
  constexpr double kRarest = 1e-6;  // A class with no weight would have a score of minus infinity.
  for (Index at = 0; at < samples(); ++at) {
    const double share = weight(at) / total_weight;
    if (loss.kind == Loss::kMultinomial) {
      constant_scores[static_cast<Index>(labels[at])] += share;
    } else {
      constant_scores[0] += share * labels[at];
    }
  }
  if (loss.kind == Loss::kLogistic) {
    constant_scores[0] = 2 * std::atanh(constant_scores[0] * (1 - kRarest));
  }
  if (loss.kind == Loss::kMultinomial) {
    for (double& score : constant_scores) score = std::log(score + kRarest);
  }
}

void Problem::fit_multipliers(std::span<const double> scores, std::span<double> multipliers,
                              Context& context) const {
  for_each_index(context, samples(), 20 * outputs(), [&](Index at) {
    loss.multipliers(&scores[at * outputs()], labels[at], &multipliers[at * outputs()]);
  });
}

Vector Problem::start(const LinearModel* warm_start, Context& context) const {
  Vector point(point_size());
  std::span<const double> intercepts = constant_scores;
  if (warm_start) {
    if (std::ssize(warm_start->weights) != features() * outputs() ||
        std::ssize(warm_start->intercepts) != outputs()) {
      reject("the earlier model has ", warm_start->weights.size(), " weights and ",
             warm_start->intercepts.size(), " intercepts, but this problem has ", features(),
             " features and ", outputs(), " outputs");
    }
    const auto finite = [](double number) { return std::isfinite(number); };
    if (!std::ranges::all_of(warm_start->weights, finite) ||
        !std::ranges::all_of(warm_start->intercepts, finite)) {
      reject("the earlier model has a weight that is not finite");
    }
    copy(context, warm_start->weights, point);
    intercepts = warm_start->intercepts;
  }
  for (Index k = 0; k < outputs() && scaling > 0; ++k) {
    point[(features() * outputs()) + k] = intercepts[k] / scaling;
  }
  return point;
}

LinearModel Problem::model_at(std::span<const double> point) const {
  const auto end_of_weights = point.end() - outputs();
  LinearModel model{{}, {end_of_weights, point.end()}};
  reserve_in_huge_pages(model.weights, point.size());
  model.weights.assign(point.begin(), end_of_weights);
  // Adding one number to all free intercepts changes no probability, so make their sum 0.
  const bool centred = loss.kind == Loss::kMultinomial && intercept == Intercept::kFree;
  const double mean = centred ? accurate_sum(model.intercepts) / static_cast<double>(outputs()) : 0;
  for (double& number : model.intercepts) number = (number - mean) * scaling;
  return model;
}

}  // namespace longgrain::sgd
