// The control connections, which also tell who is alive. A member writes only to connections that
// it called, and so can close them without losing its last words. Guests are answered on their own.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "hub/messages.hpp"
#include "hub/net/connection.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

class Peers {
 public:
  struct Handlers {
    std::function<void(MemberId from, std::uint32_t epoch, Message)> received;
    std::function<void()> closed;
  };

  Peers(Loop& loop, MemberId self, std::string secret, Handlers handlers);

  [[nodiscard]] MemberId self() const { return self_; }
  [[nodiscard]] double tick_seconds() const;

  void accept(MemberId from, const Socket& socket);
  // Calls again if the last call failed, and gives the peer a fresh start.
  void call(MemberId id, const Address& address);
  // Calls all members. Messages carry this view's epoch from now on.
  void enter(const View& view, double timeout);
  void hang_up(MemberId id);
  void hang_up_all() { peers_.clear(); }

  // A message to this member itself arrives in a later task.
  void send(MemberId to, Message message);
  void broadcast(const View& view, const Message& message);
  [[nodiscard]] bool flushed() const;

  // Why the connection ended. Empty while it is open.
  [[nodiscard]] std::string why_closed(MemberId id) const;
  [[nodiscard]] double silence(MemberId id) const;

  // Sends heartbeats, and forgets those outside the view who have gone.
  void tick();

 private:
  struct Peer {
    std::unique_ptr<Connection> out;
    std::unique_ptr<Connection> in;
    bool member = false;
    double heard = 0;
    std::string why_closed;
  };

  Connection::Handlers handlers_for(MemberId id, std::unique_ptr<Connection> Peer::* which);
  void write(MemberId to, const Block& message);

  Loop* loop_;
  MemberId self_;
  std::string secret_;
  Handlers handlers_;
  std::map<MemberId, Peer> peers_;
  std::uint32_t epoch_ = 0;
  double timeout_ = 2;  // Until the job's is known.
  double ticked_ = 0;
  double beaten_ = 0;
};

// After this many seconds of silence, one who is not a member counts as gone.
inline constexpr double kGuestSilence = 5;

}  // namespace longgrain::hub
