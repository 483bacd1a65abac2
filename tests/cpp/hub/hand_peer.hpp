// A peer whose every byte the test chooses. It calls only listeners that the test made on loopback.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "hub/net/descriptor.hpp"
#include "hub/net/handshake.hpp"

namespace longgrain::hub {

class HandPeer {
 public:
  explicit HandPeer(Descriptor socket) : socket_(std::move(socket)) {}
  explicit HandPeer(const Address& address) : socket_(Descriptor::connect(address)) {}

  static HandPeer accept(const Descriptor& listener) {
    await(listener, POLLIN);
    Address caller;
    return HandPeer(listener.accept(caller));
  }

  void write(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      await(socket_, POLLOUT);
      const ssize_t count = send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0 && !would_block(errno)) return;
      if (count > 0) bytes = bytes.subspan(count);
    }
  }

  void write(const Frame& frame) const {
    write(encode_header(frame));
    write(std::span(frame.payload.data(), frame.payload.size()));
  }

  template <class Bytes>
  [[nodiscard]] Bytes read() const {
    Bytes bytes{};
    for (std::span<std::byte> rest = bytes; !rest.empty(); rest = socket_.receive(rest)) {
      await(socket_, POLLIN);
    }
    return bytes;
  }

  // The two sides of a handshake.
  void prove(const std::string& secret, const Hello& hello) const {
    const auto challenge = read<Challenge>();
    const Answer answer = make_answer(secret, challenge, hello);
    write(answer);
    check_verdict(secret, challenge, answer, read<Verdict>());
  }
  void judge(const std::string& secret, std::uint64_t id) const {
    const Challenge challenge = make_challenge();
    write(challenge);
    write(judge_answer(secret, id, challenge, read<Answer>()).verdict);
  }

  // Whether the other end closes, with pauses of at most `milliseconds` between its bytes.
  [[nodiscard]] bool is_shut_out(int milliseconds = kPatience) const {
    std::array<std::byte, 4096> ignored{};
    while (ready(socket_, POLLIN, milliseconds)) {
      const ssize_t count = recv(socket_.number(), ignored.data(), ignored.size(), 0);
      if (count == 0 || (count < 0 && !would_block(errno))) return true;
    }
    return false;
  }

 private:
  static constexpr int kPatience = 60'000;

  static bool ready(const Descriptor& socket, short event, int milliseconds) {
    pollfd wanted{socket.number(), event, 0};
    return poll(&wanted, 1, milliseconds) > 0;
  }
  static void await(const Descriptor& socket, short event) {
    if (!ready(socket, event, kPatience)) throw std::logic_error("the other end is silent");
  }

  Descriptor socket_;
};

}  // namespace longgrain::hub
