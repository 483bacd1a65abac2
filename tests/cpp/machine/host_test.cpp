#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "base/isa.hpp"
#include "machine/inventory.hpp"
#include "machine/kernels/kernels.hpp"

namespace longgrain::machine {
namespace {

namespace fs = std::filesystem;

TEST(Host, CachesAreThoseOfDataFromTheNearest) {
  const fs::path folder = fs::path(testing::TempDir()) / ("caches" + std::to_string(getpid()));
  const auto add = [&](const char* name, const char* type, int level, const char* size) {
    fs::create_directories(folder / name);
    std::ofstream(folder / name / "type") << type << '\n';
    std::ofstream(folder / name / "level") << level << '\n';
    std::ofstream(folder / name / "size") << size << '\n';
  };
  add("index0", "Unified", 2, "1024K");
  add("index1", "Data", 1, "48K");
  add("index2", "Instruction", 1, "32K");
  EXPECT_EQ(read_caches(folder), (std::vector<double>{49152, 1048576}));
  fs::remove_all(folder);
  EXPECT_TRUE(read_caches(folder).empty());
}

TEST(Host, TheArithmeticKernelCountsEveryLaneOfEverySum) {
  EXPECT_EQ(baseline::count_multiply_adds(1000, 1), 1000 * 12 * 2);
#ifdef __x86_64__
  for (const Isa isa : supported_isas()) {
    if (isa == Isa::kAvx2) {
      EXPECT_EQ(avx2::count_multiply_adds(1000, 1), 1000 * 12 * 4);
    } else if (isa == Isa::kAvx512) {
      EXPECT_EQ(avx512::count_multiply_adds(1000, 1), 1000 * 12 * 8);
    }
  }
#endif
}

}  // namespace
}  // namespace longgrain::machine
