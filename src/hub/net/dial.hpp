// The caller's side of a handshake. It has no deadline of its own: destroying it gives it up.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "hub/net/channel.hpp"
#include "hub/net/handshake.hpp"

namespace longgrain::hub {

class Dial : public std::enable_shared_from_this<Dial> {
 public:
  // Gets the socket, or none and the reason. It may destroy the dial.
  using Done = std::function<void(Descriptor, const std::string& failure)>;

  Dial(Loop& loop, Address address, std::string secret, const Hello& hello, Done done);

  void start();  // Calls `done` later, never from within.

 private:
  void connect();
  void read();
  bool advance();
  void fail(const char* reason);

  Loop& loop_;
  Address address_;
  std::string secret_;
  Hello hello_;
  Done done_;
  double pause_ = 0.002;  // Seconds before the next attempt.

  std::unique_ptr<Channel> channel_;
  std::span<std::byte> missing_;  // Of the challenge, or of the verdict.
  bool challenged_ = false;
  Challenge challenge_{};
  Answer answer_{};
  Verdict verdict_{};
};

}  // namespace longgrain::hub
