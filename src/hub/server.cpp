#include "longgrain/hub/server.hpp"

#include <cmath>
#include <utility>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "hub/footprint.hpp"
#include "hub/node.hpp"

namespace longgrain::hub {

class Server::Session : public Node {
 public:
  // `room` is from before it joins, since by its welcome it may hold its share already.
  Session(MemberOptions options, double room) : Node(std::move(options), std::nullopt, 0) {
    const auto welcome = desk().open([](Tray& tray) { return std::exchange(tray.welcome, {}); });
    if (!welcome) return;
    if (auto warning = server_shortage(welcome->blueprint->job, room)) {
      desk().log(Event::Kind::kWarning, std::move(*warning));
    }
  }
};

Server::Server(MemberOptions options)
    : session_(std::make_unique<Session>(std::move(options), available_bytes())) {}

Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

bool Server::wait(double seconds) {
  if (std::isnan(seconds) || seconds < 0)
    reject("seconds is ", seconds, ", but it must be at least 0");
  session_->check();
  return session_->await([](const Tray& tray) { return tray.ended && !tray.failure; }, seconds);
}

Status Server::status() const { return session_->status(); }

void Server::close() {
  if (session_) session_->close();
}

}  // namespace longgrain::hub
