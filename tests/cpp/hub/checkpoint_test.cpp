#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <future>
#include <system_error>

#include "hub/little_endian.hpp"
#include "hub/scratch.hpp"
#include "hub/throws.hpp"
#include "longgrain/hub/state.hpp"

namespace longgrain::hub {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

// What the fixtures hold.
template <class T>
State<T> sample() {
  return {12,
          {{{1, -2, 0.5}, {3, 4, 5}, {6, 7, 8}, {9, 10, 11}, 12},
           {{0.25}, {-1}, {}, {}, 7},
           {},
           {{13, 14}, {}, {}, {}, 0}},
          std::string("epoch\0003", 7)};
}

State<float> uniform(int mark) {
  return {mark, {{std::vector<float>(50'000, static_cast<float>(mark))}}, {}};
}

// While this lives, writes past some size fail, as they do on a full disk.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  SizeLimit(const SizeLimit&) = delete;
  SizeLimit& operator=(const SizeLimit&) = delete;
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::ignore = std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

struct HubCheckpoint : testing::Test {
  [[nodiscard]] State<float> read() const { return std::get<0>(read_checkpoint(path)); }

  [[nodiscard]] std::string refusal_of(const std::string& bytes) const {
    write_file(path, bytes);
    return complaint_of<std::invalid_argument>([&] { std::ignore = read_checkpoint(path); });
  }

  [[nodiscard]] std::string refusal_with(std::size_t at, auto value) const {
    std::string bytes = whole;
    store_little(reinterpret_cast<std::byte*>(&bytes[at]), value);
    return refusal_of(bytes);
  }

  Scratch scratch;
  fs::path path = scratch / "run.hub";
  fs::path fixtures = fs::path(LONGGRAIN_TESTS_DIR) / "fixtures";
  std::string whole = read_file(fixtures / "float32_v1.hub");
};

TEST_F(HubCheckpoint, ReadsAndWritesVersion1) {
  EXPECT_TRUE(std::get<0>(read_checkpoint(fixtures / "float32_v1.hub")) == sample<float>());
  EXPECT_TRUE(std::get<1>(read_checkpoint(fixtures / "float64_v1.hub")) == sample<double>());
  write_checkpoint(path, sample<float>());
  EXPECT_EQ(read_file(path), whole);
  write_checkpoint(path, sample<double>());
  EXPECT_EQ(read_file(path), read_file(fixtures / "float64_v1.hub"));
  write_checkpoint(path, State<float>{});
  EXPECT_TRUE(read() == State<float>{});
  EXPECT_EQ(scratch.names(), Names{"run.hub"});
}

TEST_F(HubCheckpoint, RefusesEveryChangedByteAndEveryOtherLength) {
  ASSERT_GT(whole.size(), 200U);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    SCOPED_TRACE(at);
    EXPECT_SAYS(refusal_of(whole.substr(0, at)), at < 8 ? "not a checkpoint" : "is damaged");
    for (const unsigned bit : {0x01, 0x80}) {
      const auto changed = static_cast<std::uint8_t>(static_cast<std::uint8_t>(whole[at]) ^ bit);
      EXPECT_SAYS(refusal_with(at, changed), "run.hub");
    }
  }
  EXPECT_SAYS(refusal_of(whole + '\0'), "longer than it says");
  EXPECT_SAYS(refusal_with(150, std::uint8_t{1}), "checksum is wrong");
}

TEST_F(HubCheckpoint, AllocatesNothingThatTheFileCannotFill) {
  for (const std::size_t count_at : {24, 32, 40, 48}) {
    for (const std::int64_t count : {std::int64_t{1} << 40, INT64_MAX, INT64_MIN}) {
      EXPECT_SAYS(refusal_with(count_at, count), "is damaged");
    }
  }
}

TEST_F(HubCheckpoint, NamesALaterVersionAndWhatIsNoCheckpoint) {
  EXPECT_SAYS(refusal_with(8, std::uint32_t{2}), "is of version 2");
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_FAILS(read_checkpoint(scratch / "pipe"), std::invalid_argument, "not a checkpoint");
  EXPECT_FAILS(read_checkpoint(scratch.path()), std::invalid_argument, "not a checkpoint");
  EXPECT_FAILS(read_checkpoint(scratch / "none"), std::invalid_argument, "No such file");
}

TEST_F(HubCheckpoint, IsWholeWheneverItIsRead) {
  write_checkpoint(path, uniform(0));
  auto writer = std::async(std::launch::async, [&] {
    for (int mark = 1; mark <= 20; ++mark) write_checkpoint(path, uniform(mark));
  });
  while (writer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    const State<float> state = read();
    ASSERT_TRUE(state == uniform(static_cast<int>(state.steps)));
  }
  writer.get();
  EXPECT_TRUE(read() == uniform(20));
}

TEST_F(HubCheckpoint, KeepsTheOldFileIfTheNewOneFails) {
  write_checkpoint(path, uniform(1));
  const std::string complaint = complaint_of<std::system_error>([&] {
    const SizeLimit limit(100'000);
    write_checkpoint(path, uniform(2));
  });
  EXPECT_SAYS(complaint, "cannot write the checkpoint");
  State<float> bad = sample<float>();
  bad.tensors[0].first.clear();
  EXPECT_FAILS(write_checkpoint(path, bad), std::invalid_argument, "each moment of tensor 0");
  EXPECT_FAILS(write_checkpoint(path, uniform(-1)), std::invalid_argument, "steps is -1");
  EXPECT_FAILS(write_checkpoint(scratch.path(), uniform(2)), std::invalid_argument, "plain file");
  EXPECT_FAILS(write_checkpoint(scratch / "none/run.hub", uniform(2)), std::system_error,
               "No such file");
  EXPECT_TRUE(read() == uniform(1));
  EXPECT_EQ(scratch.names(), Names{"run.hub"});
}

TEST_F(HubCheckpoint, KeepsALinkAndThePermissionsOfWhatItReplaces) {
  fs::create_symlink("run.hub", scratch / "latest");
  write_checkpoint(scratch / "latest", uniform(1));
  for (const auto permissions : {fs::perms::owner_all, fs::perms::all}) {
    fs::permissions(path, permissions);
    write_checkpoint(scratch / "latest", uniform(2));
    EXPECT_EQ(fs::status(path).permissions(), permissions);
  }
  EXPECT_TRUE(fs::is_symlink(scratch / "latest"));
  EXPECT_TRUE(read() == uniform(2));
}

}  // namespace
}  // namespace longgrain::hub
