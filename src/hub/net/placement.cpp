#include "hub/net/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "hub/net/interfaces.hpp"

namespace longgrain::hub {
namespace {

std::vector<std::string> named_in_environment() {
  const char* value = std::getenv("LONGGRAIN_INTERFACE");  // NOLINT(concurrency-mt-unsafe)
  std::string list = value ? value : "";
  std::ranges::replace(list, ',', ' ');
  std::istringstream words(list);
  std::vector<std::string> names;
  for (std::string name; words >> name;) names.push_back(name);
  return names;
}

Interface find_interface(const std::vector<Interface>& all, const std::string& wanted,
                         const char* source) {
  std::string known;
  for (const Interface& one : all) {
    if (one.name == wanted || one.ip == wanted) return one;
    known += concat(known.empty() ? "" : ", ", one.name, " (", one.ip, ")");
  }
  reject(source, " names '", wanted, "', but this machine has ", known.empty() ? "none" : known);
}

std::vector<Interface> choose_interfaces(const MemberOptions& options,
                                         const std::vector<Interface>& all) {
  const bool given = !options.interfaces.empty();
  const char* source = given ? "interfaces" : "LONGGRAIN_INTERFACE";
  std::vector<Interface> chosen;
  for (const std::string& name : given ? options.interfaces : named_in_environment()) {
    const Interface one = find_interface(all, name, source);
    if (std::ranges::count(chosen, one.ip, &Interface::ip) > 0) {
      reject(source, " names ", one.name, " (", one.ip, ") twice");
    }
    chosen.push_back(one);
  }
  if (chosen.size() > kMaxThreads) reject(source, " may name at most ", kMaxThreads);
  if (!chosen.empty()) return chosen;

  const std::string host = options.store ? options.store->host() : "";
  if (host.empty()) return {likeliest_interface(all, default_route_interface())};
  const std::string ip = address_towards(host);
  const auto known = std::ranges::find(all, ip, &Interface::ip);
  return {known != all.end() ? *known : Interface{"", ip}};
}

// With the address, because containers and network namespaces may share the machine's name.
std::string default_host(const std::vector<Interface>& all) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const auto first = std::ranges::find(all, false, &Interface::loopback);
  return concat(name.data(), "/", first != all.end() ? first->ip : "127.0.0.1");
}

int count_threads(const MemberOptions& options, bool dedicated, int interfaces) {
  const int cores = available_cores();
  const int wanted =
      options.threads.value_or(dedicated ? std::min(cores, 16) : std::clamp(cores / 4, 1, 4));
  if (wanted < 1 || wanted > kMaxThreads) {
    reject("threads is ", wanted, ", but must be from 1 to ", kMaxThreads);
  }
  return interfaces * std::min((wanted + interfaces - 1) / interfaces, kMaxThreads / interfaces);
}

// From the one that we run on, so that members on one machine tend to start at different cores.
std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  std::ranges::rotate(cores, std::ranges::find(cores, sched_getcpu()));
#endif
  return cores;
}

// Those on the interface's NUMA node, or all if none is.
std::vector<int> cores_near(const Interface& interface, const std::vector<int>& cores) {
  int node = -1;
  std::ifstream(concat("/sys/class/net/", interface.name, "/device/numa_node")) >> node;
  if (node < 0) return cores;
  std::vector<int> near = cores;
  std::erase_if(near, [&](int core) {
    std::error_code ignored;
    return !std::filesystem::exists(concat("/sys/devices/system/node/node", node, "/cpu", core),
                                    ignored);
  });
  return near.empty() ? cores : near;
}

void pin(std::vector<std::optional<int>>& threads, const std::vector<Interface>& interfaces) {
  const std::vector<int> cores = allowed_cores();
  if (cores.empty()) return;
  std::map<int, int> load;
  for (std::size_t first = 0; first < interfaces.size(); ++first) {
    const std::vector<int> near = cores_near(interfaces[first], cores);
    for (std::size_t thread = first; thread < threads.size(); thread += interfaces.size()) {
      const int core = *std::ranges::min_element(near, {}, [&](int one) { return load[one]; });
      threads[thread] = core;
      ++load[core];
    }
  }
}

}  // namespace

Placement place(const MemberOptions& options, bool dedicated) {
  const std::vector<Interface> all = list_interfaces();
  const std::vector<Interface> chosen = choose_interfaces(options, all);
  Placement placement;
  placement.host = options.host.empty() ? default_host(all) : options.host;
  for (const Interface& one : chosen) placement.ips.push_back(one.ip);
  placement.cores.resize(count_threads(options, dedicated, static_cast<int>(chosen.size())));
  if (options.pin.value_or(dedicated)) pin(placement.cores, chosen);
  return placement;
}

}  // namespace longgrain::hub
