#include "ot/entropic/side.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace longgrain::ot::entropic {
namespace {

// log sum_k share_k exp(log_ratio_k)
double log_mean_ratio(const Side& side) {
  if (side.is_exact()) return 0;
  double peak = -kInfinity;
  for (Index k = 0; k < side.size(); ++k) {
    peak = std::max(peak, side.log_share[k] + side.log_ratio[k]);
  }
  if (peak == -kInfinity) return peak;
  AccurateSum sum;
  for (Index k = 0; k < side.size(); ++k) {
    sum.add(std::exp(side.log_share[k] + side.log_ratio[k] - peak));
  }
  return peak + std::log(sum.value());
}

}  // namespace

Side::Side(std::span<const double> weights)
    : total(accurate_sum(weights)),
      log_total(std::log(total)),
      potential(weights.size()),
      log_ratio(weights.size()) {
  for (const double weight : weights) {
    share.push_back(weight / total);
    log_share.push_back(std::log(share.back()));
  }
}

void Side::settle(Index node, double excess, double eps) {
  Wide& own = potential[node];
  const double height = own - origin;
  if (excess < -kLargestCost / 2) {  // It has no allowed pair.
    own = origin;
    log_ratio[node] = -kInfinity;
  } else if (is_soft()) {
    log_ratio[node] = (excess - height) / (tau + eps);
    own += -((response(eps) * excess) + (eps / (tau + eps) * height));
  } else if (capped && excess < height) {
    log_ratio[node] = (excess - height) / eps;
    own = origin;
  } else {
    log_ratio[node] = 0;
    own += -excess;
  }
}

double Side::log_mass() const { return log_total + log_mean_ratio(*this); }

std::vector<double> Side::marginal_shares() const {
  if (is_exact()) return share;
  std::vector<double> shares(size());
  const double log_mean = log_mean_ratio(*this);
  if (log_mean == -kInfinity) return shares;
  for (Index k = 0; k < size(); ++k) shares[k] = std::exp(log_share[k] + log_ratio[k] - log_mean);
  return shares;
}

// Nodes fill up in the order of their excess. Those not yet full share what is left of the mass.
double filling_level(std::span<const double> excess, std::span<const double> capacity, double mass,
                     double eps) {
  std::vector<std::pair<double, double>> nodes;
  for (std::size_t k = 0; k < excess.size(); ++k) {
    if (capacity[k] > 0 && excess[k] > -kLargestCost / 2)
      nodes.emplace_back(excess[k], capacity[k]);
  }
  if (nodes.empty()) return 0;
  std::ranges::sort(nodes, std::greater{});
  // held[k] is the mass in nodes k and later, at the level that just fills node k.
  std::vector<double> held(nodes.size());
  held.back() = nodes.back().second;
  for (Index k = std::ssize(nodes) - 2; k >= 0; --k) {
    const double fall = std::exp((nodes[k + 1].first - nodes[k].first) / eps);
    held[k] = nodes[k].second + (held[k + 1] * fall);
  }
  AccurateSum left;
  left.add(mass);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (left.value() <= held[k] + (8 * kEpsilon * mass)) {
      return (eps * std::log(std::min(1.0, left.value() / held[k]))) - nodes[k].first;
    }
    left.add(-nodes[k].second);
  }
  return -nodes.back().first;
}

}  // namespace longgrain::ot::entropic
