#include "longgrain/hub/store.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "hub/file.hpp"

namespace longgrain::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxKeyBytes = 255;
constexpr std::size_t kMaxValueBytes = std::size_t{16} << 20;

void check_key(const std::string& key) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/";
  if (key.empty() || key.size() > kMaxKeyBytes ||
      key.find_first_not_of(kAllowed) != std::string::npos) {
    reject("the key '", key, "' must be 1 to ", kMaxKeyBytes, " letters, digits, '-', '_' or '/'");
  }
}

void check_entry(const std::string& key, const std::string& value) {
  check_key(key);
  if (value.size() > kMaxValueBytes) {
    reject("the value of '", key, "' has ", value.size(), " bytes, but the limit is ",
           kMaxValueBytes);
  }
}

void make_private_folders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  make_private_folders(folder.parent_path());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    throw std::system_error(errno, std::generic_category());
  }
}

// One file for each key.
class FolderStore final : public Store {
 public:
  explicit FolderStore(const fs::path& folder) : folder_(fs::absolute(folder)) {
    make_private_folders(folder_);
    owner_ = Draft(folder_, 0600).file().status().st_uid;  // NFS may map our id to another.
  }

  std::optional<std::string> get(const std::string& key) override {
    check_key(key);
    for (int attempts = 5;;) {
      try {
        const File folder(folder_, O_RDONLY | O_DIRECTORY);  // NFS then looks at it afresh.
        return read(path_of(key));
      } catch (const std::system_error& error) {
        if (error.code().value() == ENOENT) return std::nullopt;
        if (error.code().value() != ESTALE || --attempts == 0) throw;  // Replaced as we read it.
      }
    }
  }

  void set(const std::string& key, const std::string& value) override {
    check_entry(key, value);
    const Draft draft(folder_, 0600);
    draft.file().write(std::as_bytes(std::span(value)));
    draft.replace(path_of(key));
  }

  std::string claim(const std::string& key, const std::string& value) override {
    check_entry(key, value);
    if (auto held = get(key)) return std::move(*held);
    const Draft draft(folder_, 0600);
    draft.file().write(std::as_bytes(std::span(value)));
    draft.publish_unless_taken(path_of(key));
    return read(path_of(key));
  }

 private:
  [[nodiscard]] fs::path path_of(std::string key) const {
    std::ranges::replace(key, '/', '+');
    return folder_ / key;
  }

  // Whoever could plant a file here could choose the job's secret.
  [[nodiscard]] std::string read(const fs::path& path) const {
    const File file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const struct stat status = file.status();
    if (status.st_uid != owner_) {
      throw std::runtime_error(concat(path, " belongs to another user; choose another folder"));
    }
    if (!S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, kMaxValueBytes)) {
      throw std::runtime_error(concat(path, " is no entry of a store; choose another folder"));
    }
    std::string value(status.st_size, '\0');
    file.read(std::as_writable_bytes(std::span(value)));
    return value;
  }

  fs::path folder_;
  uid_t owner_ = 0;
};

class MemoryStore final : public Store {
 public:
  std::optional<std::string> get(const std::string& key) override {
    check_key(key);
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    if (found == values_.end()) return std::nullopt;
    return found->second;
  }

  void set(const std::string& key, const std::string& value) override {
    check_entry(key, value);
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }

  std::string claim(const std::string& key, const std::string& value) override {
    check_entry(key, value);
    const std::scoped_lock lock(mutex_);
    return values_.try_emplace(key, value).first->second;
  }

  [[nodiscard]] std::string host() const override { return "127.0.0.1"; }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

}  // namespace

std::shared_ptr<Store> folder_store(const fs::path& folder) {
  try {
    return std::make_shared<FolderStore>(folder);
  } catch (const std::system_error& error) {
    reject("cannot keep a store in the folder ", folder, ": ", error.code().message());
  }
}

std::shared_ptr<Store> memory_store() { return std::make_shared<MemoryStore>(); }

}  // namespace longgrain::hub
