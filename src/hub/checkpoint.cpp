// The checkpoint file, all little-endian:
//
//   magic:8  version:4  element bytes:4  steps:8  tensors:8  attachment bytes:8
//   for each tensor:  size:8  moments:8  updates:8
//   for each tensor:  its values, then its moments
//   the attachment
//   XXH64 of all that:8
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/hash2/xxhash.hpp>
#include <span>
#include <system_error>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "hub/file.hpp"
#include "longgrain/hub/options.hpp"
#include "longgrain/hub/state.hpp"

namespace longgrain::hub {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "Numbers are stored as they lie.");

constexpr std::array<char, 8> kMagic{'L', 'G', '-', 'S', 'T', 'A', 'T', 'E'};
constexpr std::uint32_t kVersion = 1;
constexpr int kMaxLinks = 40;  // Past this many, the system reports a loop.

struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint32_t version = kVersion;
  std::uint32_t element_bytes = 0;
  std::int64_t steps = 0;
  std::int64_t tensors = 0;
  std::int64_t attachment_bytes = 0;
};

struct Entry {
  std::int64_t size = 0;
  std::int64_t moments = 0;
  std::int64_t updates = 0;
};

static_assert(sizeof(Header) == 40 && sizeof(Entry) == 24);

template <class Tensor>
auto arrays_of(Tensor& tensor) {
  return std::array{&tensor.values, &tensor.first, &tensor.second, &tensor.window_mean};
}

// A file, and the checksum of what has passed to or from it.
class Summed {
 public:
  explicit Summed(const File& file) : file_(file) {}

  template <class Item>
  void write(const Item* items, std::size_t count) {
    hash_.update(items, count * sizeof(Item));
    file_.write(std::as_bytes(std::span(items, count)));
  }

  template <class Item>
  void read(Item* items, std::size_t count) {
    file_.read(std::as_writable_bytes(std::span(items, count)));
    hash_.update(items, count * sizeof(Item));
  }

  [[nodiscard]] std::uint64_t sum() const { return boost::hash2::xxhash_64(hash_).result(); }

 private:
  const File& file_;
  boost::hash2::xxhash_64 hash_;
};

template <class T>
Entry entry_of(const TensorState<T>& tensor, std::size_t index) {
  Entry entry{std::ssize(tensor.values), 0, tensor.updates};
  const auto arrays = arrays_of(tensor);
  for (int moment = 1; moment < std::ssize(arrays); ++moment) {
    if (arrays[moment]->empty()) continue;
    if (std::ssize(*arrays[moment]) != entry.size || ++entry.moments != moment) {
      reject("each moment of tensor ", index, " must have its ", entry.size,
             " elements, or be empty like all after it");
    }
  }
  if (entry.updates < 0) reject("the updates of tensor ", index, " must not be negative");
  return entry;
}

// So that a link stays a link, even to a file that is yet to be.
fs::path behind_links(const fs::path& path) {
  fs::path target = fs::absolute(path);
  for (int links = 0; links < kMaxLinks && fs::is_symlink(target); ++links) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

template <class T>
void write_state(const fs::path& path, const State<T>& state) {
  const Header header{kMagic,
                      kVersion,
                      sizeof(T),
                      state.steps,
                      std::ssize(state.tensors),
                      std::ssize(state.attachment)};
  if (header.steps < 0) reject("steps is ", header.steps, ", but must not be negative");
  if (header.tensors > kMaxTensors) reject("a state has at most ", kMaxTensors, " tensors");
  std::vector<Entry> table;
  table.reserve(state.tensors.size());
  for (const auto& tensor : state.tensors) table.push_back(entry_of(tensor, table.size()));

  const fs::path target = behind_links(path);
  const fs::file_status before = fs::status(target);
  if (!target.has_filename() || (fs::exists(before) && !fs::is_regular_file(before))) {
    reject("cannot write the checkpoint ", path, ": it is not a plain file");
  }
  const Draft draft(target.parent_path(), fs::exists(before) ? 0600 : 0666);
  std::error_code unsupported;  // Not every file system has permissions.
  if (fs::exists(before)) fs::permissions(draft.file().path(), before.permissions(), unsupported);
  Summed file(draft.file());
  file.write(&header, 1);
  file.write(table.data(), table.size());
  for (const auto& tensor : state.tensors) {
    for (const auto* array : arrays_of(tensor)) file.write(array->data(), array->size());
  }
  file.write(state.attachment.data(), state.attachment.size());
  const std::uint64_t sum = file.sum();
  file.write(&sum, 1);
  draft.replace(target);
  File(target.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

template <class T>
void write_or_explain(const fs::path& path, const State<T>& state) {
  try {
    write_state(path, state);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), concat("cannot write the checkpoint ", path));
  }
}

class Reader {
 public:
  explicit Reader(const fs::path& path) : source_(path, O_RDONLY | O_NONBLOCK), file_(source_) {}

  std::variant<State<float>, State<double>> read() {
    const struct stat status = source_.status();
    unclaimed_ = S_ISREG(status.st_mode) ? status.st_size : 0;
    if (unclaimed_ >= std::ssize(kMagic)) file_.read(header_.magic.data(), kMagic.size());
    if (unclaimed_ < std::ssize(kMagic) || header_.magic != kMagic) {
      reject(source_.path(), " is not a checkpoint of the hub");
    }
    read_header();
    read_table();
    require_memory(static_cast<double>(status.st_size), concat("the checkpoint ", source_.path()),
                   "read it on a larger machine");
    if (header_.element_bytes == sizeof(float)) return read_body<float>();
    return read_body<double>();
  }

 private:
  void require(bool holds, const char* otherwise) const {
    if (!holds) reject("the checkpoint ", source_.path(), " is damaged: ", otherwise);
  }

  // Sets aside part of the file, so that nothing is allocated which the file cannot fill.
  void claim(std::int64_t count, std::int64_t bytes_each) {
    require(count >= 0 && count <= unclaimed_ / bytes_each, "it is shorter than it says");
    unclaimed_ -= count * bytes_each;
  }

  void read_header() {
    claim(1, sizeof(Header) + sizeof(std::uint64_t));
    file_.read(reinterpret_cast<std::byte*>(&header_) + kMagic.size(),
               sizeof(Header) - kMagic.size());
    if (header_.version > kVersion) {
      reject("the checkpoint ", source_.path(), " is of version ", header_.version,
             ", but this release of longgrain reads only version ", kVersion);
    }
    require(header_.version > 0 && (header_.element_bytes == 4 || header_.element_bytes == 8) &&
                header_.steps >= 0 && header_.tensors <= kMaxTensors,
            "its header is impossible");
    claim(header_.attachment_bytes, 1);
  }

  void read_table() {
    claim(header_.tensors, sizeof(Entry));
    table_.resize(header_.tensors);
    file_.read(table_.data(), table_.size());
    for (const Entry& entry : table_) {
      require(entry.moments >= 0 && entry.moments <= 3 && entry.updates >= 0,
              "its table of tensors is impossible");
      claim(entry.size, (1 + entry.moments) * header_.element_bytes);
    }
    require(unclaimed_ == 0, "it is longer than it says");
  }

  template <class T>
  State<T> read_body() {
    State<T> state;
    state.steps = header_.steps;
    for (const Entry& entry : table_) {
      TensorState<T>& tensor = state.tensors.emplace_back();
      tensor.updates = entry.updates;
      const auto arrays = arrays_of(tensor);
      for (std::vector<T>* array : std::span(arrays).first(1 + entry.moments)) {
        array->resize(entry.size);
        file_.read(array->data(), array->size());
      }
    }
    state.attachment.resize(header_.attachment_bytes);
    file_.read(state.attachment.data(), state.attachment.size());
    const std::uint64_t sum = file_.sum();
    std::uint64_t stored = 0;
    file_.read(&stored, 1);
    require(stored == sum, "its checksum is wrong");
    return state;
  }

  File source_;
  Summed file_;
  std::int64_t unclaimed_ = 0;
  Header header_;
  std::vector<Entry> table_;
};

}  // namespace

void write_checkpoint(const fs::path& path, const State<float>& state) {
  write_or_explain(path, state);
}

void write_checkpoint(const fs::path& path, const State<double>& state) {
  write_or_explain(path, state);
}

std::variant<State<float>, State<double>> read_checkpoint(const fs::path& path) {
  try {
    return Reader(path).read();
  } catch (const std::system_error& error) {
    reject("cannot read the checkpoint ", path, ": ", error.code().message());
  }
}

}  // namespace longgrain::hub
