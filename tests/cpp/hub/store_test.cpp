#include "longgrain/hub/store.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <future>
#include <vector>

#include "hub/scratch.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

namespace fs = std::filesystem;

// The parameter says whether the store is a folder.
struct HubStore : testing::TestWithParam<bool> {
  [[nodiscard]] std::shared_ptr<Store> open() const {
    return GetParam() ? folder_store(scratch.path()) : memory;
  }

  Scratch scratch;
  std::shared_ptr<Store> memory = memory_store();
};

TEST_P(HubStore, KeepsAnyBytesUnderKeysThatLookAlike) {
  const std::string binary("\0\n\xff", 3);
  const std::vector<std::string> keys{"a", "a/b", "a/b/", "/a/b", "a-b", std::string(255, 'k')};
  for (const std::string& key : keys) {
    EXPECT_EQ(open()->get(key), std::nullopt);
    open()->set(key, key + binary);
  }
  for (const std::string& key : keys) EXPECT_EQ(open()->get(key), key + binary);
  open()->set("a", "");
  EXPECT_EQ(open()->get("a"), "");
  EXPECT_EQ(open()->claim("a", "late"), "");
}

TEST_P(HubStore, GivesEachKeyToOneOfThoseWhoClaimIt) {
  const auto claim_all = [&](const std::string& name) {
    const auto store = open();
    std::string winners;
    for (int key = 0; key < 10; ++key) winners += store->claim(std::to_string(key), name);
    return winners;
  };
  std::vector<std::future<std::string>> rivals;
  for (const char* name : {"a", "b", "c", "d"}) {
    rivals.push_back(std::async(std::launch::async, claim_all, name));
  }
  const std::string winners = claim_all("e");
  EXPECT_EQ(winners.size(), 10U);
  for (auto& rival : rivals) EXPECT_EQ(rival.get(), winners);
  EXPECT_EQ(scratch.names().size(), GetParam() ? 10U : 0U);
}

TEST_P(HubStore, RefusesBadKeysAndHugeValues) {
  const auto store = open();
  for (const std::string& key : std::vector<std::string>{"", "..", "a+b", std::string(256, 'k')}) {
    EXPECT_FAILS(store->get(key), std::invalid_argument, "must be 1 to 255 letters");
    EXPECT_FAILS(store->set(key, "x"), std::invalid_argument, "must be 1 to 255 letters");
    EXPECT_FAILS(store->claim(key, "x"), std::invalid_argument, "must be 1 to 255 letters");
  }
  EXPECT_FAILS(store->set("a", std::string((16 << 20) + 1, 'x')), std::invalid_argument, "limit");
  EXPECT_TRUE(scratch.names().empty());
}

INSTANTIATE_TEST_SUITE_P(, HubStore, testing::Bool(),
                         [](const auto& folder) { return folder.param ? "Folder" : "Memory"; });

TEST(HubFolderStore, IsForItsOwnerAlone) {
  const Scratch scratch;
  const auto store = folder_store(scratch / "made/too");
  store->set("set", "x");
  EXPECT_EQ(store->claim("claimed", "y"), "y");
  for (const char* name : {"made", "made/too", "made/too/set", "made/too/claimed"}) {
    EXPECT_EQ(fs::status(scratch / name).permissions() & ~fs::perms::owner_all, fs::perms::none);
  }
}

TEST(HubFolderStore, ReadsOnlyPlainFiles) {
  const Scratch scratch;
  const auto store = folder_store(scratch.path());
  write_file(scratch / "plain", "x");
  fs::create_symlink("plain", scratch / "link");
  fs::create_directory(scratch / "folder");
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_FAILS(store->get("link"), std::runtime_error, "cannot open");
  EXPECT_FAILS(store->get("folder"), std::runtime_error, "no entry of a store");
  EXPECT_FAILS(store->claim("pipe", "x"), std::runtime_error, "no entry of a store");
  EXPECT_FAILS(folder_store(scratch / "plain"), std::invalid_argument, "cannot keep a store");
}

}  // namespace
}  // namespace longgrain::hub
