#include "train/rules.hpp"

#include <cmath>

#include "base/checks.hpp"

namespace longgrain::train {
namespace {

void check(const MixOnly& /*rule*/) {}

void check(const Sgd& rule) {
  require_nonnegative("lr", rule.lr);
  require_nonnegative("momentum", rule.momentum);
  require_nonnegative("weight_decay", rule.weight_decay);
  if (!std::isfinite(rule.dampening))
    reject("dampening is ", rule.dampening, ", but must be finite");
}

void check(const Adam& rule) {
  require_nonnegative("lr", rule.lr);
  require_nonnegative("eps", rule.eps);
  require_nonnegative("weight_decay", rule.weight_decay);
  require_count("window", rule.window);
  for (const double beta : {rule.beta1, rule.beta2}) {
    if (std::isnan(beta) || beta < 0 || beta >= 1) {
      reject("a beta is ", beta, ", but must be at least 0 and below 1");
    }
  }
}

template <class T>
void set_update(Pass<T>& /*pass*/, const MixOnly& /*rule*/, Index /*step*/, double /*unscale*/) {}

template <class T>
void set_update(Pass<T>& pass, const Sgd& rule, Index step, double unscale) {
  pass.update = step == 1 ? Update::kMomentumStart : Update::kMomentum;
  if (rule.momentum == 0) pass.update = Update::kSgd;
  Coefficients<T>& c = pass.coefficients;
  c.gradient_factor = rule.maximize ? -unscale : unscale;
  c.l2 = rule.weight_decay;
  c.rate = rule.lr;
  c.first_keep = rule.momentum;
  c.first_gain = 1 - rule.dampening;
  c.gradient_share = rule.nesterov ? 1 : 0;
  c.first_share = rule.nesterov ? rule.momentum : 1;
}

template <class T>
void set_update(Pass<T>& pass, const Adam& rule, Index step, double unscale) {
  pass.update = step % rule.window == 0 ? Update::kWindowEnd : Update::kWindowInside;
  if (rule.window == 1) pass.update = Update::kAdam;
  const Index windows = ((step - 1) / rule.window) + 1;
  Coefficients<T>& c = pass.coefficients;
  c.gradient_factor = rule.maximize ? -unscale : unscale;
  c.l2 = rule.decoupled ? 0 : rule.weight_decay;
  c.shrink = rule.decoupled ? 1 - (rule.lr * rule.weight_decay) : 1;
  c.rate = rule.lr / (1 - std::pow(rule.beta1, windows));
  c.root_factor = 1 / std::sqrt(1 - std::pow(rule.beta2, windows));
  c.first_keep = rule.beta1;
  c.first_gain = 1 - rule.beta1;
  c.second_keep = rule.beta2;
  c.second_gain = 1 - rule.beta2;
  c.eps = rule.eps;
  c.window_gain = 1 / static_cast<double>(rule.window);
}

}  // namespace

void check_rule(const Rule& rule) {
  std::visit([](const auto& chosen) { check(chosen); }, rule);
}

template <class T>
void set_rule(Pass<T>& pass, const Rule& rule, Index step, double unscale) {
  std::visit([&](const auto& chosen) { set_update(pass, chosen, step, unscale); }, rule);
}

template void set_rule(Pass<float>&, const Rule&, Index, double);
template void set_rule(Pass<double>&, const Rule&, Index, double);

}  // namespace longgrain::train
