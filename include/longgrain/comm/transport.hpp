// What a back end supplies. A Communicator adds the checks, deadlines, counters and collectives.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace longgrain::comm {

/// A peer is late or gone, or the network failed. Misuse is a std::logic_error instead.
class NetworkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A message under way. Destroying it gives the message up, and must not block for long.
class Transfer {
 public:
  enum class State : std::uint8_t {
    kPending,
    kDone,
    kWrongSize,  ///< A receive met a message of another size.
    kLost,       ///< The peer or the link is gone.
  };

  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer() = default;

  /// Makes progress until the transfer ends or the time has passed. It is not called again once it
  /// has returned anything but kPending. May throw NetworkError, to give a cause of its own.
  virtual State wait_for(std::chrono::duration<double> time) = 0;
};

/// One rank's end of a group. Messages with the same source, target and tag keep their order.
class Transport {
 public:
  static constexpr int kMaxTag = 32767;  ///< The most that every MPI allows.

  struct Identity {
    int rank = 0;
    int size = 1;
    std::string host;         ///< Ranks with the same name share a node.
    bool concurrent = false;  ///< Whether threads may use different transports at once.
  };

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual Identity identity() const = 0;

  /// Neither blocks. The transfer may outlive the transport.
  virtual std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag) = 0;
  virtual std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag) = 0;

  /// Every rank calls this, with the members of its own new group in their new order.
  virtual std::unique_ptr<Transport> split(std::span<const int> members) = 0;

  /// Ends all ranks of the job, or makes their waits throw NetworkError with this message.
  virtual void abort(const std::string& message) = 0;
};

}  // namespace longgrain::comm
