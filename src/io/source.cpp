#include "longgrain/io/source.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

namespace longgrain::io {
namespace {

class File {
 public:
  explicit File(std::filesystem::path path) : path_(std::move(path)) {}

  std::size_t read(std::span<char> target) {
    if (!file_) file_.reset(std::fopen(path_.c_str(), "rb"));
    if (!file_) fail();
    const std::size_t count = std::fread(target.data(), 1, target.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail();
    if (count == 0) file_.reset();
    return count;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  [[noreturn]] void fail() const {
    throw std::system_error(errno, std::generic_category(), path_.string());
  }

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace

Source from_file(const std::filesystem::path& path) {
  return {path.string(),
          [file = std::make_shared<File>(path)](std::span<char> to) { return file->read(to); },
          [path] {
            std::error_code unknown;
            const auto bytes = std::filesystem::file_size(path, unknown);
            return unknown ? 0 : static_cast<std::int64_t>(bytes);
          }};
}

Source from_text(std::string_view text, std::string name) {
  return {std::move(name),
          [rest = text](std::span<char> target) mutable {
            const std::size_t count = rest.copy(target.data(), target.size());
            rest.remove_prefix(count);
            return count;
          },
          [text] { return static_cast<std::int64_t>(text.size()); }};
}

AnySparseView view(const SparseRows& matrix) {
  return std::visit([](const auto& rows) -> AnySparseView { return rows.view(); }, matrix);
}

}  // namespace longgrain::io
