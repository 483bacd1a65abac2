// Frames on their way to a socket. The system reads them from their blocks, many in one call.
#pragma once

#include <array>
#include <cstddef>
#include <deque>

#include "hub/net/descriptor.hpp"
#include "hub/net/frame.hpp"

namespace longgrain::hub {

// What a connection reads or writes before the others of its loop have their turn.
inline constexpr std::size_t kTurnBytes = std::size_t{256} << 10;

class Outbox {
 public:
  struct Written {
    std::size_t bytes = 0;
    int error = 0;  // The system's, and EAGAIN if the socket filled up.
  };

  void add(Frame frame);
  Written write(const Descriptor& socket);  // About one turn's bytes, at most.
  void clear();
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Entry {
    std::array<std::byte, kHeaderBytes> header;
    Block payload;
  };

  void drop(std::size_t bytes);

  std::deque<Entry> entries_;
  std::size_t written_ = 0;  // Of the first entry.
  std::size_t bytes_ = 0;
};

}  // namespace longgrain::hub
