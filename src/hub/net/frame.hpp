// What travels on a connection after the handshake: a header of 32 bytes, little-endian, and then
// `size` bytes.
//
//   version:2  kind:2  size:4  epoch:4  chunk:4  round:8  count:8
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>

#include "hub/block.hpp"

namespace longgrain::hub {

inline constexpr std::uint16_t kProtocolVersion = 1;
inline constexpr std::size_t kHeaderBytes = 32;

// The peer broke the protocol. This ends its connection, and nothing else.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void expect(bool holds, const char* what) {
  if (!holds) throw ProtocolError(what);
}

enum class Kind : std::uint8_t {
  kMessage,     // On a control connection; see messages.hpp.
  kGradient,    // From a worker. `count` is 1, or 0 with no payload.
  kPartial,     // From a relay: the sum of `count` gradients.
  kResult,      // From the owner to the relays.
  kRelayed,     // The result, on its last hop to a worker.
  kReplica,     // The exact sum, from which a replica repeats the update.
  kHoldings,    // What the sender has of each chunk, as an epoch starts.
  kValues,      // A chunk's parameters, for a member that lacks them.
  kMoments,     // Its optimizer state likewise. `count` is the number of its updates.
  kNewValues,   // As kValues, in a restore.
  kNewMoments,  // As kMoments, in a restore.
  kFetch,       // Asks an owner for its optimizer state.
  kFetched,     // The answer.
  kParcel,      // A piece of a user's bytes, of which there are `count` in all.
  kSnapshot,    // Likewise, for a new worker.
  kProbe,       // Filler, to time a link.
};
inline constexpr int kKinds = static_cast<int>(Kind::kProbe) + 1;

struct Frame {
  Kind kind = Kind::kMessage;
  std::uint32_t epoch = 0;
  std::uint32_t chunk = 0;
  std::int64_t round = 0;
  std::int64_t count = 0;
  Block payload;
};

std::array<std::byte, kHeaderBytes> encode_header(const Frame& frame);

// Cuts a stream of bytes into frames. It holds one frame at most, and touches no socket.
class FrameReader {
 public:
  explicit FrameReader(std::size_t max_payload) : max_payload_(max_payload) {}

  // Where the stream's next bytes belong. Never empty.
  [[nodiscard]] std::span<std::byte> space();
  // Notes that `bytes` were put there. Throws ProtocolError, before it allocates, on another
  // version, an unknown kind, a negative number or a payload past the limit.
  std::optional<Frame> advance(std::size_t bytes);
  [[nodiscard]] bool inside_frame() const { return filled_ > 0; }

 private:
  std::size_t max_payload_;
  std::size_t filled_ = 0;  // Of header and payload together.
  std::array<std::byte, kHeaderBytes> header_{};
  Frame frame_;
};

}  // namespace longgrain::hub
