// With the name of a mishap as its argument, the job suffers it, and CTest reads what it prints.
#include "longgrain/comm/mpi.hpp"

#include <gtest/gtest.h>

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "base/buffer.hpp"
#include "comm/ranks.hpp"

namespace longgrain::comm {

void on_ranks(std::initializer_list<int> sizes, const std::function<void(Communicator&)>& body) {
  Communicator world = from_mpi(MPI_COMM_WORLD);
  for (const int size : sizes) {
    if (size > world.size()) continue;
    Communicator group = world.split(world.rank() < size ? 0 : 1);
    if (world.rank() < size) body(group);
    world.barrier();
  }
}

namespace {

// Makes `bytes` repeat with this period, by mapping the same pages again and again.
void fold(std::span<char> bytes, std::size_t period) {
  const int pages = memfd_create("folded", 0);
  ASSERT_EQ(ftruncate(pages, period), 0);
  for (std::size_t at = 0; at < bytes.size(); at += period) {
    constexpr int kFlags = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
    ASSERT_EQ(mmap(&bytes[at], period, PROT_READ | PROT_WRITE, kFlags, pages, 0), &bytes[at]);
  }
  close(pages);
}

TEST(Mpi, AMessageMayExceedTwoGibibytes) {
  on_ranks({2}, [](Communicator& group) {
    constexpr Index kFolded = Index{1} << 31;
    constexpr Index kBytes = kFolded + 12'345;
    Buffer<char> buffer(kBytes);
    const std::span bytes(buffer.data(), kBytes);
    fold(bytes.first(kFolded), 4 << 20);
    const std::array<Index, 4> marks = {0, kFolded - 1, kFolded, kBytes - 1};
    for (int at = 0; at < 4 && group.rank() == 0; ++at)
      bytes[marks[at]] = static_cast<char>(at + 1);
    group.broadcast(bytes, 0);
    for (int at = 0; at < 4; ++at) EXPECT_EQ(bytes[marks[at]], at + 1);
    EXPECT_EQ(group.traffic().bytes_sent + group.traffic().bytes_received, kBytes);
  });
}

TEST(Mpi, RefusesMisuse) {
  EXPECT_THROW(std::ignore = from_mpi(MPI_COMM_NULL), std::invalid_argument);
  EXPECT_THROW(run_mpi({}), std::logic_error);
}

void suffer(std::string_view mishap, Communicator& world) {
  std::vector<float> values(1 << 20);
  if (world.rank() == 1 && mishap == "error") throw std::domain_error("no data");
  if (world.rank() == 1 && mishap == "silence") {
    world.set_options({.timeout = 0.05});
    world.send(values, 0).wait();
  }
  world.barrier();
}

}  // namespace
}  // namespace longgrain::comm

int main(int count, char** arguments) {
  using namespace longgrain::comm;
  testing::InitGoogleTest(&count, arguments);
  GTEST_FLAG_SET(catch_exceptions, false);  // One rank's exception must end them all.
  int failed = 0;
  run_mpi([&](Communicator& world) {
    if (count > 1) {
      suffer(arguments[1], world);
    } else if (world.size() < 4) {
      world.abort("the tests need 4 ranks");
    } else {
      failed = RUN_ALL_TESTS();
    }
  });
  return failed;
}
