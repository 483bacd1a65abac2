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

TEST(HubFootprint, AServerIsWarnedIfAdamWouldNotFit) {
  Job job{.sizes = {std::int64_t{1} << 28}};
  job.options.servers = 2;
  EXPECT_EQ(server_shortage(job, 6 * 0x1p30), std::nullopt);
  EXPECT_EQ(server_shortage(job, 5 * 0x1p30),
            "this server may need 6 GiB for its share of the model, but 5 GiB is available; that "
            "takes 3 such servers");
  job.options.servers = 1;  // A second would hold this one's replica, and so be no help.
  EXPECT_TRUE(server_shortage(job, 5 * 0x1p30).value_or("").ends_with("takes 3 such servers"));
  job.options.servers = 3;
  EXPECT_EQ(server_shortage(job, 5 * 0x1p30), std::nullopt);
  job.options.servers = 2;
  job.options.replicate = false;
  EXPECT_EQ(server_shortage(job, 3 * 0x1p30), std::nullopt);
  EXPECT_NE(server_shortage(job, 2 * 0x1p30), std::nullopt);
  job.has_parameters = false;
  EXPECT_EQ(server_shortage(job, 0x1p29), std::nullopt);
}

}  // namespace
}  // namespace longgrain::hub
