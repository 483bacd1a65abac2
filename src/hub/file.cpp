#include "hub/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "hub/net/secret.hpp"

namespace longgrain::hub {
namespace {

constexpr std::size_t kMostInOneCall = std::size_t{1} << 30;

[[noreturn]] void fail(int error, const char* verb, const std::filesystem::path& path) {
  throw std::system_error(error, std::generic_category(), concat("cannot ", verb, " ", path));
}

}  // namespace

File::File(std::filesystem::path path, int flags, mode_t mode)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (number_ < 0) fail(errno, "open", path_);
}

File::~File() { close(number_); }

struct stat File::status() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) fail(errno, "read", path_);
  return status;
}

void File::read(std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::read(number_, bytes.data(), std::min(bytes.size(), kMostInOneCall));
    if (count == 0) fail(EIO, "read all of", path_);
    if (count < 0 && errno != EINTR) fail(errno, "read", path_);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void File::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), std::min(bytes.size(), kMostInOneCall));
    if (count < 0 && errno != EINTR) fail(errno, "write", path_);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void File::sync() const {
  while (fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP) {
    if (errno != EINTR) fail(errno, "write", path_);
  }
}

Draft::Draft(const std::filesystem::path& folder, mode_t mode)
    : file_(folder / concat(".longgrain-", random_id(), ".part"), O_WRONLY | O_CREAT | O_EXCL,
            mode) {}

Draft::~Draft() { unlink(file_.path().c_str()); }

void Draft::replace(const std::filesystem::path& path) const {
  file_.sync();
  if (std::rename(file_.path().c_str(), path.c_str()) != 0) fail(errno, "replace", path);
}

// By a hard link, which is atomic on every version of NFS.
void Draft::publish_unless_taken(const std::filesystem::path& path) const {
  file_.sync();
  if (link(file_.path().c_str(), path.c_str()) != 0 && errno != EEXIST) {
    fail(errno, "make the hard link", path);
  }
}

}  // namespace longgrain::hub
