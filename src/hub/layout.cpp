#include "hub/layout.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "hub/dealer.hpp"
#include "hub/shares.hpp"
#include "hub/sites.hpp"

namespace longgrain::hub {
namespace {

constexpr int kTurnsPerRelay = 16;  // In a rota of relays with unequal shares.

Index largest_size(const Chunks& chunks) {
  return chunks.all.empty() ? 0 : std::ranges::max(chunks.all, {}, &Chunk::size).size;
}

// Equal chunks keep their order. Only a tensor's last can be short, so there is little to sort.
std::vector<int> largest_first(const Chunks& chunks) {
  const Index largest = largest_size(chunks);
  std::vector<int> order;
  std::vector<int> rest;
  for (int chunk = 0; chunk < std::ssize(chunks.all); ++chunk) {
    (chunks.all[chunk].size == largest ? order : rest).push_back(chunk);
  }
  std::ranges::sort(rest, {}, [&](int chunk) { return std::pair(-chunks.all[chunk].size, chunk); });
  order.insert(order.end(), rest.begin(), rest.end());
  return order;
}

// One for each stripe. They start at different servers, so that neighbouring chunks part ways.
std::vector<Dealer> dealers_for(const std::vector<double>& weights, Index largest, int stripes) {
  const int count = static_cast<int>(weights.size());
  std::vector<Dealer> dealers;
  dealers.reserve(stripes);
  for (int stripe = 0; stripe < stripes; ++stripe) {
    dealers.emplace_back(weights, largest, stripes < count ? stripe * count / stripes : stripe);
  }
  return dealers;
}

// The workers whose gradients leave their host: one for each, if the teams are hosts.
std::vector<int> senders_of(const std::vector<Card>& members, const std::vector<int>& sites) {
  std::vector<int> senders = workers_of(members);
  if (sites == hosts_of(members)) {
    std::set<int> seen;
    std::erase_if(senders, [&](int worker) { return !seen.insert(sites[worker]).second; });
  }
  return senders;
}

// A team's relays in turn, each as often as its link can bear.
std::vector<int> rota_of(const std::vector<Card>& members, const std::vector<int>& relays,
                         const std::vector<int>& team) {
  const std::vector<double> weights = fair_shares(members, relays, team, false);
  if (std::ranges::min(weights) == std::ranges::max(weights)) return relays;
  Dealer dealer(weights, 1);
  std::vector<int> rota(kTurnsPerRelay * relays.size());
  for (int& relay : rota) relay = relays[dealer.deal(1)];
  return rota;
}

// Numbers the chunks that each of some groups has in each stripe. Those of different groups and
// stripes travel at the same time, so they start from different numbers.
class Turns {
 public:
  Turns(std::size_t groups, int stripes) : stripes_(stripes), taken_(groups * stripes) {}

  std::uint32_t next(int group, int stripe) {
    return stripe + taken_[(group * stripes_) + stripe]++;
  }

 private:
  int stripes_;
  std::vector<std::uint32_t> taken_;
};

}  // namespace

std::vector<int> assign_stripes(const Chunks& chunks, int stripes) {
  Dealer dealer(std::vector<double>(stripes, 1), 0);
  std::vector<int> stripe_of(chunks.all.size());
  for (const int chunk : largest_first(chunks)) {
    stripe_of[chunk] = dealer.deal(chunks.all[chunk].size);
  }
  return stripe_of;
}

Layout::Layout(const Job& job, const Chunks& chunks, const View& view)
    : duties_(chunks.all.size()), shares_(view.members.size()) {
  const std::vector<Card>& members = view.members;
  const std::vector<int> sites = sites_of(job, members);
  const std::vector<int> servers = servers_of(members);
  const bool replicated = job.options.replicate && job.has_parameters;
  const std::vector<double> weights =
      fair_shares(members, servers, senders_of(members, sites), replicated);
  std::vector<double> due(members.size());
  for (std::size_t at = 0; at < servers.size(); ++at) due[servers[at]] = weights[at];
  form_teams(members, sites);
  if (!sites.empty()) form_rotas(members, due);
  const auto keepers =
      replicated ? keepers_of(members, due) : std::vector<std::vector<int>>(members.size());

  const std::vector<int> stripes = assign_stripes(chunks, view.stripes);
  std::vector<Dealer> dealers = dealers_for(weights, largest_size(chunks), view.stripes);
  Turns of_owner(members.size(), view.stripes);
  Turns of_site(members.size(), view.stripes);
  for (const int chunk : largest_first(chunks)) {
    const int stripe = stripes[chunk];
    const int owner = servers[dealers[stripe].deal(chunks.all[chunk].size)];
    shares_[owner] += static_cast<double>(chunks.all[chunk].size);
    Duty& duty = duties_[chunk];
    duty.owner = static_cast<std::int16_t>(owner);
    if (const std::vector<int>& fit = keepers[owner]; !fit.empty()) {
      duty.replica = static_cast<std::int16_t>(fit[of_owner.next(owner, stripe) % fit.size()]);
    }
    if (!sites.empty()) duty.turn = sites[owner] + of_site.next(sites[owner], stripe);
  }
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = total > 0 ? share / total : 0;
}

void Layout::form_teams(const std::vector<Card>& members, std::vector<int> sites) {
  sites.resize(members.size());  // In a flat layout, all stand together.
  std::vector<int> team_at(members.size(), -1);
  team_of_.assign(members.size(), -1);
  for (const int worker : workers_of(members)) {
    int& team = team_at[sites[worker]];
    if (team < 0) {
      team = static_cast<int>(teams_.size());
      teams_.emplace_back();
    }
    teams_[team].push_back(worker);
    team_of_[worker] = team;
  }
  for (const int site : sites) stands_with_.push_back(team_at[site]);
}

void Layout::form_rotas(const std::vector<Card>& members, const std::vector<double>& due) {
  const std::vector<int> servers = servers_of(members);
  for (int team = 0; team < std::ssize(teams_); ++team) {
    std::vector<int> near = servers;
    std::erase_if(near,
                  [&](int server) { return stands_with_[server] != team || due[server] == 0; });
    rotas_.push_back(rota_of(members, near.empty() ? teams_[team] : near, teams_[team]));
  }
}

int Layout::owner(int chunk) const { return duties_[chunk].owner; }

int Layout::replica(int chunk) const { return duties_[chunk].replica; }

double Layout::share(int member) const { return shares_[member]; }

bool Layout::two_phase() const { return !rotas_.empty(); }

const std::vector<std::vector<int>>& Layout::teams() const { return teams_; }

int Layout::team_of(int member) const { return team_of_[member]; }

int Layout::relay(int team, int chunk) const {
  const Duty& duty = duties_[chunk];
  if (stands_with_[duty.owner] == team) return duty.owner;
  return rotas_[team][duty.turn % rotas_[team].size()];
}

}  // namespace longgrain::hub
