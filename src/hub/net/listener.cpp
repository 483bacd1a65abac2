#include <algorithm>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "hub/net/channel.hpp"
#include "hub/net/connection.hpp"
#include "hub/net/handshake.hpp"

namespace longgrain::hub {
namespace {

// Patience is counted in turns of the loop, so that our own pauses cost a caller one at most.
constexpr int kTicks = 8;
constexpr double kShortagePause = 0.05;  // Seconds.

// One who has yet to prove anything.
struct Caller {
  Caller(Loop& loop, Descriptor socket, std::string from)
      : channel(loop, std::move(socket)), ip(std::move(from)) {}

  Channel channel;
  std::string ip;
  Challenge challenge = make_challenge();
  Answer answer{};
  std::span<std::byte> missing = answer;
  int ticks = 0;
};

}  // namespace

struct Listener::Core : std::enable_shared_from_this<Core> {
  Core(Loop& on, const std::string& ip)
      : loop(on), channel(on, Descriptor::listen(ip)), address(channel.socket().local_address()) {}

  void listen() { channel.when_readable(weakly(this, &Core::admit)); }

  // One caller in each turn of the loop, so that a flood starves nothing else.
  void admit() {
    try {
      Address peer;
      Descriptor socket = channel.socket().accept(peer);
      if (socket.number() >= 0) {
        callers.try_emplace(++tickets, loop, std::move(socket), peer.ip);
        challenge(tickets);
      }
    } catch (const std::exception&) {  // Out of descriptors or memory, for now.
      loop.post_after(kShortagePause, weakly(this, &Core::make_room));
      return;
    }
    if (callers.size() > kMaxStrangers) evict();
    listen();
  }

  void make_room() {
    for (std::size_t keep = callers.size() / 2; callers.size() > keep;) evict();
    listen();
  }

  // The eldest caller from the address that has the most. A member that is hit calls again.
  void evict() {
    std::map<std::string_view, int> crowds;
    for (const auto& [ticket, caller] : callers) ++crowds[caller.ip];
    callers.erase(std::ranges::max_element(
        callers, {}, [&](const auto& entry) { return crowds[entry.second.ip]; }));
  }

  void challenge(std::uint64_t ticket) {
    Caller& caller = callers.at(ticket);
    try {
      caller.channel.socket().send(caller.challenge);
    } catch (const std::runtime_error&) {
      callers.erase(ticket);
      return;
    }
    caller.channel.when_readable(weakly(this, &Core::hear, ticket));
    keep_time();
  }

  void hear(std::uint64_t ticket) {
    Caller& caller = callers.at(ticket);
    Judgement judgement;
    try {
      caller.missing = caller.channel.socket().receive(caller.missing);
      if (!caller.missing.empty()) {
        caller.channel.when_readable(weakly(this, &Core::hear, ticket));
        return;
      }
      judgement = judge_answer(secret, id, caller.challenge, caller.answer);
      caller.channel.socket().send(judgement.verdict);
    } catch (const std::runtime_error&) {
      judgement.hello.reset();
    }
    Socket socket = std::make_shared<Descriptor>(caller.channel.release());
    callers.erase(ticket);
    if (judgement.hello) accepted(*judgement.hello, std::move(socket));
  }

  void keep_time() {
    if (ticking || callers.empty()) return;
    ticking = true;
    loop.post_after(patience / kTicks, weakly(this, &Core::tick));
  }

  void tick() {
    ticking = false;
    for (auto& [ticket, caller] : callers) ++caller.ticks;
    std::erase_if(callers, [](const auto& entry) { return entry.second.ticks > kTicks; });
    keep_time();
  }

  Loop& loop;
  Channel channel;
  Address address;
  std::uint64_t id = 0;
  std::string secret;
  double patience = 0;
  std::function<void(const Hello&, Socket)> accepted;
  std::map<std::uint64_t, Caller> callers;  // By ticket, and so from the eldest on.
  std::uint64_t tickets = 0;
  bool ticking = false;
};

Listener::Listener(Loop& loop, const std::string& ip, std::uint64_t id, std::string secret,
                   std::function<void(const Hello&, Socket)> accepted, double patience)
    : core_(std::make_shared<Core>(loop, ip)) {
  core_->id = id;
  core_->secret = std::move(secret);
  core_->patience = patience;
  core_->accepted = std::move(accepted);
  loop.post(weakly(core_.get(), &Core::listen));
}

Listener::~Listener() = default;

Address Listener::address() const { return core_->address; }

}  // namespace longgrain::hub
