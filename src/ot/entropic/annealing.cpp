#include "ot/entropic/annealing.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "ot/entropic/ascent.hpp"

namespace longgrain::ot::entropic {
namespace {

constexpr double kCooling = 4;
constexpr double kFirstStage = 1.0 / 64;  // Of the reach.
constexpr double kFinestAccuracy = 8 * kEpsilon;
constexpr int kPatience = 8;

// As eps tends to 0 the potentials become linear in it, so two stages predict the next.
void extrapolate(Dual& dual, const Dual& earlier, double eps) {
  const double length = (eps - dual.eps) / (dual.eps - earlier.eps);
  for (const auto member : {&Dual::rows, &Dual::columns}) {
    Side& side = dual.*member;
    const Side& before = earlier.*member;
    for (Index k = 0; k < side.size(); ++k) {
      side.potential[k] += length * (side.potential[k] - before.potential[k]);
    }
    side.origin += length * (side.origin - before.origin);
  }
}

// In the time of passes that take one exponential for each pair. That which measures takes more.
double closing_passes(const Dual& dual) { return dual.has_plain_columns() ? 3 : 4; }

class Annealer {
 public:
  Annealer(Dual dual, const Survey& survey, double tol, std::optional<double> time_limit,
           RowPasses& passes)
      : dual_(std::move(dual)),
        survey_(&survey),
        passes_(&passes),
        monitor_(&passes.context().monitor),
        budget_(passes, time_limit, closing_passes(dual_)),
        ascent_(passes, budget_, [this](Dual reached) { judge(reached, 0.5, true); }),
        tol_(tol),
        eps_(dual_.eps),
        last_eps_(std::max({eps_, 1e-18 * survey.reach, kLeastEps})),
        accuracy_(std::clamp(tol, kFinestAccuracy, 1e-2)) {
    // The potentials' error is eps times that of the marginals, and they serve as gradients.
    if (survey.spread > 0) tighten(survey.spread / eps_ * tol);
  }

  Result run(bool warm) {
    monitor_->enter_stage("scaling");
    dual_.eps = last_eps_;
    if (!warm || !resume()) start_cold();
    while (true) {
      aim_at_gap();
      const Outcome outcome =
          ascent_.run(dual_, stage_accuracy(), kPatience << std::min(reheats_, 10));

      if (outcome == Outcome::kFar) {
        reheat();
      } else if (outcome != Outcome::kOutOfBudget && dual_.eps > last_eps_) {
        cool();
      } else if (std::optional<Result> result = conclude(outcome)) {
        return std::move(*result);
      }
    }
  }

 private:
  void tighten(double accuracy) { accuracy_ = std::clamp(accuracy, kFinestAccuracy, accuracy_); }

  // False if the potentials are too far off to be worth keeping.
  bool resume() {
    const double too_large = (survey_->reach + dual_.eps) / kEpsilon;
    for (Index j = 0; j < dual_.columns.size(); ++j) {
      if (std::abs(dual_.columns.potential[j].high - survey_->minima.v[j]) > too_large) {
        return false;
      }
    }
    // The columns of a partial problem go first, since they find the price of mass.
    if (!dual_.partial) settle_rows(dual_, *passes_);
    return ascent_.run(dual_, accuracy_, 3) != Outcome::kFar;
  }

  void start_cold() {
    const double first = kFirstStage * survey_->reach;
    dual_.eps = first > 2 * last_eps_ ? first : last_eps_;
    dual_.rows.origin = dual_.columns.origin = {};
    const auto widen = [](double value) { return Wide{value}; };
    std::ranges::transform(survey_->minima.u, dual_.rows.potential.begin(), widen);
    std::ranges::transform(survey_->minima.v, dual_.columns.potential.begin(), widen);
    if (!dual_.rows.is_exact()) settle_rows(dual_, *passes_);
  }

  // Once the plan is nearly a forest, mass that a stage leaves on the wrong side of a weak link
  // takes many times eps to move at the next. From there on the stages are solved in full.
  [[nodiscard]] double stage_accuracy() const {
    constexpr double kRough = 1e-2;
    constexpr double kNearlyForest = 8;
    const bool careful = reheats_ > 0 || ascent_.entries_per_node() < kNearlyForest;
    return dual_.eps == last_eps_ || careful ? accuracy_ : kRough;
  }

  void cool() {
    const double eps = dual_.eps > 1.5 * kCooling * last_eps_ ? dual_.eps / kCooling : last_eps_;
    Dual solved = dual_;
    if (earlier_) extrapolate(dual_, *earlier_, eps);
    earlier_ = std::move(solved);
    dual_.eps = eps;
  }

  void reheat() {
    ++reheats_;
    earlier_.reset();
    dual_.eps = std::min(dual_.eps * std::pow(kCooling, std::min(1 + reheats_, 16)), kLargestCost);
  }

  // Topping up costs about the marginal error times the spread, which may be far above the value.
  void aim_at_gap() {
    if (!dual_.mass || !earlier_ || survey_->spread == 0) return;
    double height = 0;
    for (const auto& [side, minima] :
         {std::pair{&dual_.rows, &survey_->minima.u}, {&dual_.columns, &survey_->minima.v}}) {
      const std::vector<double> shares = side->marginal_shares();
      for (Index k = 0; k < side->size(); ++k) {
        height += shares[k] * (side->potential[k] - Wide{(*minima)[k]});
      }
    }
    height += dual_.eps * (dual_.rows.log_total + dual_.columns.log_total - std::log(*dual_.mass));
    const double ratio = std::clamp(2 * std::abs(height) / survey_->spread, 1e-3, 1.0);
    tighten(ratio * tol_);
  }

  // In a hurry, the bound shares a pass with the plan, and may be a little weaker.
  std::optional<Certificate> judge(Dual& dual, double most_freed, bool hurried) {
    const std::optional<double> bound_eps =
        hurried && dual.eps != eps_ ? std::optional(std::max(eps_, kLeastEps)) : std::nullopt;
    std::optional<RoundedPlan> plan = round_plan(dual, *survey_, most_freed, bound_eps, *passes_);
    if (!plan) return std::nullopt;
    Certificate certificate = certify(std::move(*plan), dual, eps_, *survey_, *passes_);
    monitor_->record_gap(certificate.relative_gap);
    return certificate;
  }

  // Returns the result, or asks for more accuracy.
  std::optional<Result> conclude(Outcome outcome) {
    const bool last = outcome == Outcome::kOutOfBudget || accuracy_ <= kFinestAccuracy ||
                      (outcome == Outcome::kStalled && accuracy_ < 1e-13);
    monitor_->enter_stage("rounding");
    std::optional<Certificate> certificate =
        judge(dual_, last ? 1 : std::min(16 * tol_, 0.5) + kEpsilon, budget_.is_short_of_time());
    monitor_->enter_stage("scaling");
    const double error =
        certificate ? std::max(certificate->relative_gap, certificate->marginal_error) : kInfinity;
    if (certificate && (last || error <= tol_ || !ascent_.can_start(dual_))) {
      return finish(std::move(*certificate));
    }
    tighten(accuracy_ * std::max(0.3 * tol_ / error, 1e-3));
    return std::nullopt;
  }

  [[nodiscard]] Result finish(Certificate certificate) const {
    const bool converged = certificate.relative_gap <= tol_ || certificate.is_rounding;
    certificate.result.summary.status = converged ? Status::kConverged : budget_.limit_reached();
    certificate.result.summary.method = "sinkhorn";
    return std::move(certificate.result);
  }

  Dual dual_;
  std::optional<Dual> earlier_;  // The stage before the latest that was solved.
  const Survey* survey_;
  RowPasses* passes_;
  Monitor* monitor_;
  Budget budget_;
  Ascent ascent_;
  double tol_;
  double eps_;
  double last_eps_;  // Under this the potentials run out of digits, and the plan no longer changes.
  double accuracy_;
  int reheats_ = 0;
};

}  // namespace

Result anneal(Dual dual, bool warm, const Survey& survey, double tol,
              std::optional<double> time_limit, RowPasses& passes) {
  return Annealer(std::move(dual), survey, tol, time_limit, passes).run(warm);
}

}  // namespace longgrain::ot::entropic
