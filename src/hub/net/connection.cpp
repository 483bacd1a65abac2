#include "hub/net/connection.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "hub/net/channel.hpp"
#include "hub/net/dial.hpp"
#include "hub/net/outbox.hpp"

namespace longgrain::hub {
namespace {

// A stall is counted in turns of the loop, each of which first reads what has come. So however long
// this process is paused or starved, the peer is charged one tick for it.
constexpr int kTicks = 8;
// A read takes this much beyond the frame: the next header, or a run of small frames.
constexpr std::size_t kSpillBytes = 4096;
// Fewer bytes of data than this wait for the end of the task, in case more follow.
constexpr std::size_t kGatherBytes = std::size_t{32} << 10;
// TCP sends until a switch drops packets, and acknowledgements wait in that full queue too.
constexpr double kLongQueue = 8e-3;  // Seconds.
constexpr std::size_t kAlwaysInFlight = std::size_t{64} << 10;

}  // namespace

struct Connection::Core : std::enable_shared_from_this<Core> {
  Core(Loop& on, const Limits& limits, Handlers given)
      : loop(on),
        stall_seconds(limits.stall_seconds),
        handlers(std::make_shared<Handlers>(std::move(given))),
        reader(limits.max_payload) {}

  [[nodiscard]] bool closed() const { return handlers == nullptr; }

  void call(const Address& address, const std::string& secret, const Hello& hello) {
    callee = describe(address);
    dial = std::make_shared<Dial>(
        loop, address, secret, hello,
        [weak = weak_from_this()](Descriptor socket, const std::string& failure) {
          if (const auto self = weak.lock()) self->answered(std::move(socket), failure);
        });
    dial->start();
    keep_time();
  }

  void answered(Descriptor socket, const std::string& failure) {
    dial.reset();
    if (socket.number() < 0) {
      fail(failure);
      return;
    }
    open(std::move(socket));
    flush();
  }

  void open(Descriptor socket) {
    socket.tune(stall_seconds);
    least_round_trip = socket.round_trip();
    channel = std::make_unique<Channel>(loop, std::move(socket));
    channel->when_readable(weakly(this, &Core::read));
  }

  void close() {
    dial.reset();
    channel.reset();
    outbox.clear();
    handlers.reset();
  }

  void fail(const std::string& reason) {
    const auto kept = handlers;
    close();
    if (kept && kept->closed) kept->closed(reason);
  }

  void read() {
    try {
      read_turn();
    } catch (const ProtocolError& error) {
      fail(error.what());
    } catch (const std::bad_alloc&) {
      report_failure(loop);
      fail("there is no memory for a frame");
    }
    if (!closed() && reader.inside_frame()) keep_time();
  }

  void read_turn() {
    alignas(64) std::array<std::byte, kSpillBytes> spill;
    for (std::size_t turn = 0; !closed();) {
      if (turn >= kTurnBytes) {
        loop.post(weakly(this, &Core::read));
        return;
      }
      const std::span<std::byte> space = reader.space();
      const std::size_t room = std::min(space.size(), kTurnBytes);
      std::array<iovec, 2> pieces{{{space.data(), room}, {spill.data(), spill.size()}}};
      msghdr message{};
      message.msg_iov = pieces.data();
      message.msg_iovlen = pieces.size();
      const ssize_t count = recvmsg(channel->socket().number(), &message, 0);
      const int error = count < 0 ? errno : write_error;
      if (count <= 0 && !would_block(error)) {
        fail(describe_end(error));
        return;
      }
      const std::size_t bytes = std::max<ssize_t>(count, 0);
      turn += bytes;
      take(std::min(bytes, room), std::span(spill).first(bytes - std::min(bytes, room)));
      if (bytes < room + spill.size() && !closed()) {
        channel->when_readable(weakly(this, &Core::read));
        return;
      }
    }
  }

  void take(std::size_t in_place, std::span<const std::byte> spilled) {
    if (in_place == 0) return;
    quiet_ticks = 0;
    count_received(loop, in_place + spilled.size());
    deliver(reader.advance(in_place));
    while (!spilled.empty() && !closed()) {
      const std::span<std::byte> space = reader.space();
      const std::size_t bytes = std::min(space.size(), spilled.size());
      std::memcpy(space.data(), spilled.data(), bytes);
      spilled = spilled.subspan(bytes);
      deliver(reader.advance(bytes));
    }
  }

  void deliver(std::optional<Frame> frame) {
    if (!frame) return;
    const auto kept = handlers;
    try {
      kept->received(std::move(*frame));
    } catch (const ProtocolError&) {
      throw;
    } catch (...) {
      report_failure(loop);
    }
  }

  void send(Frame frame) {
    if (closed() || write_error != 0) return;
    const bool urgent = frame.kind == Kind::kMessage;
    outbox.add(std::move(frame));
    if (!channel || socket_full) return;
    if (urgent || outbox.bytes() >= kGatherBytes) write();
    flush_later();
  }

  void write() {
    const auto [bytes, error] = outbox.write(channel->socket());
    count_sent(loop, bytes);
    if (would_block(error)) {
      socket_full = true;
      channel->when_writable(weakly(this, &Core::resume));
    } else if (error != 0) {
      // The reader reports it, after the peer's last words.
      write_error = error;
      outbox.clear();
      shutdown(channel->socket().number(), SHUT_RDWR);
    }
  }

  void resume() {
    socket_full = false;
    flush();
  }

  void flush_later() {
    if (flush_posted || socket_full || (outbox.bytes() == 0 && !handlers->drained)) return;
    flush_posted = true;
    loop.post(weakly(this, &Core::flush_as_posted));
  }

  void flush_as_posted() {
    flush_posted = false;
    if (closed() || socket_full) return;
    if (outbox.bytes() > 0) {
      flush();
    } else {
      tell_drained();
    }
  }

  void flush() {
    if (outbox.bytes() == 0) return;
    write();
    if (outbox.bytes() > 0) {
      flush_later();
    } else {
      tell_drained();
    }
  }

  void tell_drained() const {
    const auto kept = handlers;
    if (kept->drained && write_error == 0) kept->drained();
  }

  bool congested() {
    if (!channel) return false;
    const double round_trip = channel->socket().round_trip();
    least_round_trip = std::min(least_round_trip, round_trip);
    return round_trip > least_round_trip + kLongQueue &&
           channel->socket().unacknowledged() > kAlwaysInFlight;
  }

  void keep_time() {
    if (ticking || stall_seconds <= 0) return;
    ticking = true;
    loop.post_after(stall_seconds / kTicks, weakly(this, &Core::tick));
  }

  void tick() {
    ticking = false;
    if (closed() || (!dial && !reader.inside_frame())) return;
    if (++quiet_ticks <= kTicks) {
      keep_time();
    } else if (dial) {
      fail(concat("cannot connect to ", callee, ": no answer in ", stall_seconds, " s"));
    } else {
      fail(concat("a frame stalled for ", stall_seconds, " s"));
    }
  }

  Loop& loop;
  double stall_seconds;
  std::shared_ptr<Handlers> handlers;  // Shared with a call under way, which may close all this.
  std::string callee;
  std::shared_ptr<Dial> dial;        // During the handshake,
  std::unique_ptr<Channel> channel;  // and after it.
  FrameReader reader;
  Outbox outbox;
  double least_round_trip = 0;
  int write_error = 0;
  int quiet_ticks = 0;
  bool socket_full = false;
  bool flush_posted = false;
  bool ticking = false;
};

Connection::Connection(Loop& loop, const Address& address, const std::string& secret,
                       const Hello& hello, const Limits& limits, Handlers handlers)
    : core_(std::make_shared<Core>(loop, limits, std::move(handlers))) {
  core_->call(address, secret, hello);
}

Connection::Connection(Loop& loop, const Socket& socket, const Limits& limits, Handlers handlers)
    : core_(std::make_shared<Core>(loop, limits, std::move(handlers))) {
  core_->open(std::move(*socket));
}

Connection::~Connection() {
  if (core_->channel && core_->outbox.bytes() > 0) core_->outbox.write(core_->channel->socket());
  core_->close();
}

void Connection::send(Frame frame) { core_->send(std::move(frame)); }

std::size_t Connection::backlog() const { return core_->outbox.bytes(); }

bool Connection::congested() const { return core_->congested(); }

}  // namespace longgrain::hub
