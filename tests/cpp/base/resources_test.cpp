#include "base/resources.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "longgrain/base/errors.hpp"

namespace longgrain {
namespace {

class Cgroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(mount_); }

  void write(const std::filesystem::path& file, const std::string& text) {
    std::filesystem::create_directories((mount_ / file).parent_path());
    std::ofstream(mount_ / file) << text;
  }

  CgroupLimits read(const std::filesystem::path& group) {
    return read_cgroup_limits(mount_, group);
  }

 private:
  std::filesystem::path mount_ = testing::TempDir() + "cgroups-" + std::to_string(getpid());
};

TEST_F(Cgroups, TakesTheTightestAncestorInVersion2) {
  write("pod/cpu.max", "150000 100000\n");
  write("pod/job/cpu.max", "max 100000\n");
  write("pod/memory.max", "max\n");
  write("pod/job/memory.max", "1000\n");
  write("pod/job/memory.current", "700\n");
  write("pod/job/memory.stat", "anon 500\ninactive_file 150\nactive_file 50\n");
  EXPECT_EQ(read("pod/job").cores, 1.5);
  EXPECT_EQ(read("pod/job").free_bytes, 500);
  EXPECT_EQ(read("other").cores, std::nullopt);
}

TEST_F(Cgroups, ReadsVersion1) {
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read("job").cores, std::nullopt);
  write("cpu/job/cpu.cfs_quota_us", "300000\n");
  write("cpu/job/cpu.cfs_period_us", "100000\n");
  write("memory/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(read("job").cores, 3);
  EXPECT_EQ(read("job").free_bytes, 4096);
}

TEST(Memory, RefusesWhatCannotFitAndGivesTheWayOut) {
  std::string message;
  try {
    require_memory(0x1p50, "the matrix", "use a smaller one");
  } catch (const OutOfMemory& error) {
    message = error.what();
  }
  EXPECT_TRUE(message.starts_with("the matrix needs 1048576 GiB, but ")) << message;
  EXPECT_TRUE(message.ends_with("; use a smaller one")) << message;
}

TEST(Memory, RanksShareTheSystemsButEachHasItsOwnAddressSpace) {
  EXPECT_NEAR(available_bytes(8) / available_bytes(), 0.125, 0.05);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  constexpr double kRoom = 0x1p26;
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  const rlimit tight{static_cast<rlim_t>((pages * getpagesize()) + kRoom), before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const double available = available_bytes(8);
  setrlimit(RLIMIT_AS, &before);
  EXPECT_NEAR(available, kRoom, kRoom / 4);
}

}  // namespace
}  // namespace longgrain
