// Sockets, as the system has them. None blocks, and none passes to a child process: a forked data
// loader would otherwise keep a killed member's connections open, and hide its death.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "hub/net/address.hpp"

namespace longgrain::hub {

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);

  [[nodiscard]] sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
};

Endpoint endpoint_of(const Address& address);  // Throws std::invalid_argument unless numeric.
Address address_of(const sockaddr* raw);       // With no ip, for other families.
std::string describe(const Address& address);

// A socket, which this owns. What makes one throws std::system_error if the system refuses.
struct Descriptor {
 public:
  static Descriptor open(int family, int type);
  static Descriptor listen(const std::string& ip);
  static Descriptor connect(const Address& address);  // Only begins to.

  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }  // -1 if there is none.
  [[nodiscard]] Address local_address() const;
  // None if nobody waits. Throws only when the process is short of descriptors or memory.
  [[nodiscard]] Descriptor accept(Address& peer) const;
  // For frames: no delay, a short queue in the system, and a limit on unacknowledged bytes.
  void tune(double stall_seconds) const;
  // Smoothed seconds, and bytes that were written. Each is 0 where the system does not tell.
  [[nodiscard]] double round_trip() const;
  [[nodiscard]] std::size_t unacknowledged() const;

  // For the handshake. Reads what has come, and no more than fits; returns the rest of `space`.
  // Both throw std::runtime_error if the connection has ended.
  [[nodiscard]] std::span<std::byte> receive(std::span<std::byte> space) const;
  void send(std::span<const std::byte> few_bytes) const;

 private:
  explicit Descriptor(int number);

  int number_ = -1;
};

bool would_block(int error);
// Why a connection ended, from the system's code, which is 0 for an orderly close.
std::string describe_end(int error);

}  // namespace longgrain::hub
