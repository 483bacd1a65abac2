#include "hub/sites.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "hub/shares.hpp"

namespace longgrain::hub {
namespace {

template <class Chosen>
std::vector<int> by_rank(const std::vector<Card>& members, const Chosen& chosen) {
  std::vector<int> places;
  for (int member = 0; member < std::ssize(members); ++member) {
    if (!members[member].retiring && chosen(members[member])) places.push_back(member);
  }
  std::ranges::sort(places, {}, [&](int member) {
    return std::tuple(!members[member].worker, members[member].rank, member);
  });
  return places;
}

template <class Key>
std::vector<int> numbered(const std::vector<Card>& members, const Key& key) {
  std::map<decltype(key(members.front())), int> numbers;
  std::vector<int> result;
  result.reserve(members.size());
  for (const Card& card : members) {
    result.push_back(numbers.try_emplace(key(card), numbers.size()).first->second);
  }
  return result;
}

// Whether some site has several workers, and a server outside it.
bool saves_traffic(const std::vector<Card>& members, const std::vector<int>& sites) {
  const std::vector<int> servers = servers_of(members);
  std::set<int> seen;
  return std::ranges::any_of(workers_of(members), [&](int worker) {
    const auto is_outside = [&](int server) { return sites[server] != sites[worker]; };
    return !seen.insert(sites[worker]).second && std::ranges::any_of(servers, is_outside);
  });
}

}  // namespace

std::vector<int> workers_of(const std::vector<Card>& members) { return by_rank(members, works); }

std::vector<int> servers_of(const std::vector<Card>& members) {
  const std::vector<int> dedicated =
      by_rank(members, [](const Card& card) { return !card.worker; });
  return dedicated.empty() ? workers_of(members) : dedicated;
}

bool racks_are_given(const std::vector<Card>& members) {
  return std::ranges::all_of(
      members, [](const Card& card) { return card.retiring || card.given_rack >= 0; });
}

std::vector<int> racks_of(const std::vector<Card>& members) {
  const bool given = racks_are_given(members);
  return numbered(members, [&](const Card& card) { return given ? card.given_rack : card.rack; });
}

std::vector<int> hosts_of(const std::vector<Card>& members) {
  return numbered(members, [](const Card& card) { return std::string_view(card.host); });
}

std::vector<int> sites_of(const Job& job, const std::vector<Card>& members) {
  if (!job.options.fixed_order || racks_are_given(members)) {
    std::vector<int> racks = racks_of(members);
    if (saves_traffic(members, racks)) return racks;
  }
  std::vector<int> hosts = hosts_of(members);
  if (!saves_traffic(members, hosts)) hosts.clear();
  return hosts;
}

std::vector<std::vector<int>> keepers_of(const std::vector<Card>& members,
                                         const std::vector<double>& shares) {
  const std::vector<int> staying = by_rank(members, [](const Card& /*card*/) { return true; });
  const std::vector<double> speeds = relative_speeds(members, staying);
  const std::vector<int> hosts = hosts_of(members);
  const std::vector<int> racks = racks_of(members);
  std::vector<std::vector<int>> keepers(members.size());
  for (std::size_t own = 0; own < staying.size(); ++own) {
    const int owner = staying[own];
    if (shares[owner] == 0) continue;
    std::tuple<bool, bool, bool, bool> best{};
    // Each owner starts with the member after it, so that they do not all pick the same at once.
    for (std::size_t ahead = 1; ahead < staying.size(); ++ahead) {
      const std::size_t at = (own + ahead) % staying.size();
      const int other = staying[at];
      const std::tuple fitness(hosts[other] != hosts[owner], shares[other] > 0, speeds[at] >= 1,
                               racks[other] == racks[owner]);
      if (fitness > best) keepers[owner].clear();
      if (fitness >= best) keepers[owner].push_back(other);
      best = std::max(best, fitness);
    }
  }
  return keepers;
}

}  // namespace longgrain::hub
