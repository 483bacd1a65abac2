// What the files of this folder need of Asio, which only loop.cpp includes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "hub/net/descriptor.hpp"
#include "hub/net/loop.hpp"

namespace longgrain::hub {

// A socket that a loop watches. Each wait calls its task once, and never after the channel is gone.
class Channel {
 public:
  Channel(Loop& loop, Descriptor socket);
  Channel(const Channel&) = delete;
  Channel(Channel&&) = delete;
  Channel& operator=(const Channel&) = delete;
  Channel& operator=(Channel&&) = delete;
  ~Channel();

  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  // An error on the socket ends these waits too.
  void when_readable(std::function<void()> task);
  void when_writable(std::function<void()> task);
  // Ends the watch, so that another loop can take the socket up.
  Descriptor release();

 private:
  struct Watched;
  Descriptor socket_;
  std::shared_ptr<Watched> watched_;
};

void count_sent(Loop& loop, std::int64_t bytes);
void count_received(Loop& loop, std::int64_t bytes);
void report_failure(Loop& loop);  // From within a catch block.

// A task that calls a method if its object is still there, and keeps it there meanwhile.
template <class Object, class... Arguments>
std::function<void()> weakly(Object* object, void (Object::*method)(Arguments...),
                             Arguments... arguments) {
  return [weak = object->weak_from_this(), method, arguments...] {
    if (const auto alive = weak.lock()) ((*alive).*method)(arguments...);
  };
}

}  // namespace longgrain::hub
