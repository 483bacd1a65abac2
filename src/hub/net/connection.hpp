// TCP connections between members, both of whose ends have proved that they know the job's secret.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "hub/net/address.hpp"
#include "hub/net/frame.hpp"
#include "hub/net/loop.hpp"

namespace longgrain::hub {

// What the caller says of itself in the handshake. The proof covers it.
struct Hello {
  std::uint64_t from = 0;  // The members' ids. A listener answers only to its own.
  std::uint64_t to = 0;
  std::uint32_t epoch = 0;  // 0 for a control connection.
  std::uint32_t stripe = 0;
};

// An accepted connection that no loop reads yet. It closes with its last copy, unless a Connection
// has taken it over.
struct Descriptor;
using Socket = std::shared_ptr<Descriptor>;

// Listens on one address, at a port of the system's choice. Callers who have proved nothing get a
// bounded number of places and seconds, and cannot keep a member out.
class Listener {
 public:
  static constexpr std::size_t kMaxStrangers = 128;

  // Unlike the rest, this may be called on any thread. Throws if the address cannot be bound.
  // A caller has `patience` seconds for its proof.
  Listener(Loop& loop, const std::string& ip, std::uint64_t id, std::string secret,
           std::function<void(const Hello&, Socket)> accepted, double patience = 10);
  Listener(const Listener&) = delete;
  Listener(Listener&&) = delete;
  Listener& operator=(const Listener&) = delete;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  [[nodiscard]] Address address() const;

 private:
  struct Core;
  std::shared_ptr<Core> core_;
};

class Connection {
 public:
  struct Limits {
    std::size_t max_payload = 0;
    // For the handshake, for a frame that has begun and stalls, and for bytes that the peer's
    // system does not acknowledge. A connection that is merely idle stays open.
    double stall_seconds = 0;
  };

  // None is called from within a call on the connection, or after it is closed or destroyed. Any
  // may destroy it.
  struct Handlers {
    std::function<void(Frame)> received;  // May throw ProtocolError, which closes the connection.
    std::function<void()> drained;        // Optional: backlog() has fallen to zero.
    std::function<void(const std::string& reason)> closed;
  };

  // Frames that are sent before the handshake ends wait for it. A failure goes to `closed`.
  Connection(Loop& loop, const Address& address, const std::string& secret, const Hello& hello,
             const Limits& limits, Handlers handlers);
  Connection(Loop& loop, const Socket& socket, const Limits& limits, Handlers handlers);
  Connection(const Connection&) = delete;
  Connection(Connection&&) = delete;
  Connection& operator=(const Connection&) = delete;
  Connection& operator=(Connection&&) = delete;
  ~Connection();

  void send(Frame frame);  // Never blocks. Does nothing once closed.
  // Bytes that the system has not yet taken. It takes little more than it can send at once.
  [[nodiscard]] std::size_t backlog() const;
  // Whether a long queue has formed on the way, and this connection has enough in it already.
  [[nodiscard]] bool congested() const;

 private:
  struct Core;
  std::shared_ptr<Core> core_;
};

}  // namespace longgrain::hub
