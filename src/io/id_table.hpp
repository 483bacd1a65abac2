#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/index.hpp"
#include "base/scramble.hpp"

namespace longgrain::io {

// Numbers ids as they first appear. Most ids are short enough to be their own key, so that finding
// one reads a single cache line, where std::unordered_map reads three.
class IdTable {
 public:
  std::int32_t number_of(std::string_view id) {
    const std::uint64_t key = key_of(id);
    std::size_t at = home(key);
    for (; slots_[at].number >= 0; at = next(at)) {
      const Slot& slot = slots_[at];
      if (slot.key == key && (id.size() <= kShort || ids_[slot.number] == id)) return slot.number;
    }
    const auto number = static_cast<std::int32_t>(ids_.size());
    slots_[at] = {key, number};
    ids_.emplace_back(id);
    if (2 * ids_.size() > slots_.size()) grow();
    return number;
  }

  [[nodiscard]] Index size() const { return std::ssize(ids_); }
  [[nodiscard]] std::vector<std::string> take_ids() && { return std::move(ids_); }

 private:
  static constexpr std::size_t kShort = 7;

  struct Slot {
    std::uint64_t key = 0;
    std::int32_t number = -1;
  };

  // The length and the bytes, or for a long id a hash with the top bit set.
  static std::uint64_t key_of(std::string_view id) {
    if (id.size() > kShort) return std::hash<std::string_view>()(id) | (std::uint64_t{1} << 63U);
    std::uint64_t key = id.size();
    for (const char byte : id) key = (key << 8U) | static_cast<unsigned char>(byte);
    return key;
  }

  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return scramble(key) & (slots_.size() - 1);
  }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number < 0) continue;
      std::size_t at = home(slot.key);
      while (slots_[at].number >= 0) at = next(at);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::vector<std::string> ids_;
};

}  // namespace longgrain::io
