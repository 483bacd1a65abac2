#include "hub/net/placement.hpp"

#include <gtest/gtest.h>

#include "hub/net/interfaces.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

TEST(HubPlacement, ListensOnlyOnTheInterfaceThatLeadsToTheStore) {
  const Placement placement = place({.store = memory_store(), .threads = 3}, false);
  EXPECT_EQ(placement.ips, std::vector<std::string>{"127.0.0.1"});
  EXPECT_EQ(placement.cores, std::vector<std::optional<int>>(3));
}

TEST(HubPlacement, RefusesAWildcardAndNamesTheInterfacesThatExist) {
  for (const char* name : {"0.0.0.0", "::", "", "nothing9"}) {
    EXPECT_FAILS(place({.interfaces = {name}}, false), std::invalid_argument, "(127.0.0.1)");
  }
  EXPECT_FAILS(place({.interfaces = {"127.0.0.1", "127.0.0.1"}}, false), std::invalid_argument,
               "twice");
}

TEST(HubPlacement, GuessesTheOnlyInterfaceOrTheDefaultRoutesOrLoopback) {
  const Interface loopback{"lo", "127.0.0.1", true};
  const Interface first{"eth0", "192.0.2.1"};
  const Interface second{"eth1", "192.0.2.2"};
  const Interface unplugged{"docker0", "192.0.2.3", false, false};
  EXPECT_EQ(likeliest_interface({loopback, unplugged, second}, "").name, "eth1");
  EXPECT_EQ(likeliest_interface({loopback, first, second}, "eth1").name, "eth1");
  EXPECT_EQ(likeliest_interface({loopback, first, second}, "").name, "lo");
  EXPECT_EQ(likeliest_interface({loopback, unplugged}, "docker0").name, "lo");
}

}  // namespace
}  // namespace longgrain::hub
