#include "longgrain/hub/server.hpp"

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "hub/node.hpp"

namespace longgrain::hub {

class Server::Session : public Node {
 public:
  using Node::Node;
};

Server::Server(MemberOptions options)
    : session_(std::make_unique<Session>(std::move(options), std::nullopt, 0)) {}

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
