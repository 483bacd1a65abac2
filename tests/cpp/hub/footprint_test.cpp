#include "hub/footprint.hpp"

#include <gtest/gtest.h>

#include <string>

#include "longgrain/base/errors.hpp"

namespace longgrain::hub {
namespace {

// What one of four workers is said to need, for the first step of Adam on 1 GiB.
std::string need_with(int servers) {
  Job job{.has_parameters = false, .sizes = {std::int64_t{1} << 28}};
  job.options.workers = 4;
  job.options.servers = servers;
  Footprint footprint(job);
  footprint.add_call({.rules = {train::Adam{}}}, true);
  try {
    footprint.add_gradient(0x1p50);
  } catch (const OutOfMemory& error) {
    const std::string message = error.what();
    return message.substr(message.find("needs"), 11);
  }
  return "nothing was thrown";
}

TEST(HubFootprint, CountsTheMomentsThatAWorkerKeeps) {
  EXPECT_EQ(need_with(0), "needs 4 GiB");
  EXPECT_EQ(need_with(1), "needs 3 GiB");  // The lone server's replicas.
  EXPECT_EQ(need_with(2), "needs 2 GiB");
}

}  // namespace
}  // namespace longgrain::hub
