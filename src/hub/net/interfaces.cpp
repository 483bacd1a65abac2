#include "hub/net/interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <memory>
#include <sstream>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "hub/net/descriptor.hpp"

namespace longgrain::hub {

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot list the network interfaces");
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owned(first, freeifaddrs);
  std::vector<Interface> all;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
      if (!entry->ifa_addr || std::cmp_not_equal(entry->ifa_addr->sa_family, family)) continue;
      const std::string ip = address_of(entry->ifa_addr).ip;
      if ((entry->ifa_flags & IFF_UP) == 0 || ip.starts_with("fe80:")) continue;
      all.push_back({entry->ifa_name, ip, (entry->ifa_flags & IFF_LOOPBACK) != 0,
                     (entry->ifa_flags & IFF_RUNNING) != 0});
    }
  }
  return all;
}

std::string address_towards(const std::string& host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name = bracketed ? host.substr(1, host.size() - 2) : host;
  addrinfo hints{};
  hints.ai_socktype = SOCK_DGRAM;
  addrinfo* first = nullptr;
  const int failure = getaddrinfo(name.c_str(), "9", &hints, &first);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(first, freeaddrinfo);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
      if (entry->ai_family != family) continue;
      // To connect a datagram socket only looks the route up.
      const Descriptor socket = Descriptor::open(family, SOCK_DGRAM);
      if (connect(socket.number(), entry->ai_addr, entry->ai_addrlen) == 0) {
        return socket.local_address().ip;
      }
    }
  }
  reject("no interface leads to the store's host '", host, "' (",
         failure == 0 ? "there is no route" : gai_strerror(failure),
         "); name one in interfaces or LONGGRAIN_INTERFACE");
}

std::string default_route_interface() {
  std::ifstream table("/proc/net/route");
  std::string best;
  long lowest = std::numeric_limits<long>::max();
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::string name;
    std::string unused;
    std::string mask;
    long metric = 0;
    fields >> name >> unused >> unused >> unused >> unused >> unused >> metric >> mask;
    if (mask == "00000000" && metric < lowest) {
      best = name;
      lowest = metric;
    }
  }
  return best;
}

Interface likeliest_interface(const std::vector<Interface>& all, const std::string& default_route) {
  std::vector<Interface> outward = all;
  std::erase_if(outward, [](const Interface& one) { return one.loopback || !one.connected; });
  const auto is_first = [&](const Interface& one) { return one.name == outward.front().name; };
  if (!outward.empty() && std::ranges::all_of(outward, is_first)) return outward.front();
  const auto routed = std::ranges::find(outward, default_route, &Interface::name);
  return routed != outward.end() ? *routed : Interface{"lo", "127.0.0.1", true};
}

}  // namespace longgrain::hub
