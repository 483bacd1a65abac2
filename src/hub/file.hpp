// Files that appear whole or not at all. What fails throws std::system_error, naming the path.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <span>

namespace longgrain::hub {

class File {
 public:
  File(std::filesystem::path path, int flags, mode_t mode = 0);  // As for open(2).
  File(const File&) = delete;
  File(File&&) = delete;
  File& operator=(const File&) = delete;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] struct stat status() const;
  void read(std::span<std::byte> bytes) const;  // All of them.
  void write(std::span<const std::byte> bytes) const;
  void sync() const;  // Where the file system can.

 private:
  std::filesystem::path path_;
  int number_;
};

// A new file under a passing name, which goes with this object.
class Draft {
 public:
  Draft(const std::filesystem::path& folder, mode_t mode);
  Draft(const Draft&) = delete;
  Draft(Draft&&) = delete;
  Draft& operator=(const Draft&) = delete;
  Draft& operator=(Draft&&) = delete;
  ~Draft();

  [[nodiscard]] const File& file() const { return file_; }
  // Both put the file on disk, and then give it a name in the same folder.
  void replace(const std::filesystem::path& path) const;
  void publish_unless_taken(const std::filesystem::path& path) const;

 private:
  File file_;
};

}  // namespace longgrain::hub
