// The machine's network interfaces. Nothing here sends a packet, except to look a name up.
#pragma once

#include <string>
#include <vector>

namespace longgrain::hub {

// One address of an interface.
struct Interface {
  std::string name;
  std::string ip;
  bool loopback = false;
  bool connected = true;  // Whether its link is up.
};

// Addresses of version 4 come first. Those that hold only on their own link are left out.
std::vector<Interface> list_interfaces();

// The address from which this machine would reach `host`. Throws std::invalid_argument if none.
std::string address_towards(const std::string& host);

std::string default_route_interface();  // Its name, or nothing.

// For a member that is told nothing: the only one, else the default route's, else loopback.
Interface likeliest_interface(const std::vector<Interface>& all, const std::string& default_route);

}  // namespace longgrain::hub
