#include "hub/shares.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string_view>

namespace longgrain::hub {
namespace {

constexpr double kFarthest = 1024;   // Speeds are kept within this factor of the median.
constexpr double kNegligible = 0.2;  // Of an even share.

bool is_measured(const Card& card) { return std::isfinite(card.bandwidth) && card.bandwidth > 0; }

// In steps, so that a survey that finds nearly the same moves no chunk.
double in_steps(double ratio) {
  const double factor = std::min(ratio < 1 ? 1 / ratio : ratio, kFarthest);
  if (factor < kNoise) return 1;
  double step = 2;
  while (step * step * std::numbers::sqrt2 < factor * factor) step *= std::numbers::sqrt2;
  return ratio < 1 ? 1 / step : step;
}

// With share s it carries fixed + slope s models each way, which takes that over `speed`.
struct Link {
  double speed = 1;
  double fixed = 0;
  double slope = 0;
  int servers = 0;
  double share = 1;
};

using Links = std::map<std::string_view, Link>;

// Water-filling: the links that have a share all finish together. Returns false if one is busy for
// longer than that with its own gradients. It is left without a share, and the rest must try again.
bool level(Links& links) {
  double work = 1;
  double rate = 0;
  for (const auto& [host, link] : links) {
    if (link.share == 0) continue;
    work += link.fixed / link.slope;
    rate += link.speed / link.slope;
  }
  bool settled = true;
  for (auto& [host, link] : links) {
    if (link.share == 0) continue;
    link.share = std::max(0.0, ((work / rate * link.speed) - link.fixed) / link.slope);
    if (link.share == 0) settled = false;
  }
  return settled;
}

void fill(Links& links) {
  for (bool settled = false; !settled;) settled = level(links);
  // A speed is known only roughly, and a host that got too much would hold up every step.
  const double negligible = kNegligible / static_cast<double>(links.size());
  for (auto& [host, link] : links) {
    if (link.share < negligible) link.share = 0;
  }
}

}  // namespace

double median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<double> relative_speeds(const std::vector<Card>& members,
                                    const std::vector<int>& chosen) {
  std::map<std::string_view, double> hosts;
  for (const int member : chosen) {
    const Card& card = members[member];
    if (is_measured(card)) hosts[card.host] = std::max(hosts[card.host], card.bandwidth);
  }
  std::vector<double> speeds(chosen.size(), 1);
  if (hosts.empty()) return speeds;
  std::vector<double> measured;
  measured.reserve(hosts.size());
  for (const auto& [host, bandwidth] : hosts) measured.push_back(bandwidth);
  const double usual = median(measured);
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    const auto host = hosts.find(members[chosen[at]].host);
    if (host != hosts.end()) speeds[at] = in_steps(host->second / usual);
  }
  return speeds;
}

std::vector<double> fair_shares(const std::vector<Card>& members, const std::vector<int>& servers,
                                const std::vector<int>& senders, bool replicated) {
  const std::vector<double> speeds = relative_speeds(members, servers);
  Links links;
  for (std::size_t at = 0; at < servers.size(); ++at) {
    Link& link = links[members[servers[at]].host];
    link.speed = speeds[at];
    ++link.servers;
  }
  if (std::ranges::min(speeds) < std::ranges::max(speeds)) {
    for (const int sender : senders) {
      const auto link = links.find(members[sender].host);
      if (link != links.end()) link->second.fixed += 1;
    }
    // What a host serves, it gets from the senders elsewhere, and its own need not send away.
    const double copies = static_cast<double>(senders.size()) + (replicated ? 1 : 0);
    for (auto& [host, link] : links) link.slope = std::max(1.0, copies - (2 * link.fixed));
    fill(links);
  }
  double total = 0;
  for (const auto& [host, link] : links) total += link.share;
  std::vector<double> shares;
  shares.reserve(servers.size());
  for (const int server : servers) {
    const Link& link = links[members[server].host];
    shares.push_back(link.share / total / link.servers);
  }
  return shares;
}

}  // namespace longgrain::hub
