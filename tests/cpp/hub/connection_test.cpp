#include "hub/net/connection.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "hub/hand_peer.hpp"
#include "hub/little_endian.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kSecret = "ours";
constexpr std::uint64_t kHost = 1;
constexpr std::uint64_t kGuest = 2;
constexpr std::size_t kLimit = std::size_t{1} << 20;
constexpr double kLong = 600;   // Seconds that no test waits out,
constexpr double kShort = 0.1;  // and seconds that it does.

// Hands things from a loop to the test.
template <class Item>
class Queue {
 public:
  void put(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    filled_.notify_one();
  }

  Item take() {
    std::unique_lock lock(mutex_);
    if (!filled_.wait_for(lock, 60s, [&] { return !items_.empty(); })) {
      throw std::logic_error("nothing came");
    }
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  bool empty() {
    const std::scoped_lock lock(mutex_);
    return items_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<Item> items_;
};

Frame numbered(std::uint32_t number, std::size_t size) {
  Frame frame{Kind::kGradient, 1, number, 2, 3, Block(size)};
  for (std::size_t at = 0; at < size; ++at) {
    frame.payload.data()[at] = static_cast<std::byte>((at % 251) + number);
  }
  return frame;
}

std::vector<std::byte> bytes_of(const Frame& frame) {
  std::vector<std::byte> bytes(kHeaderBytes + frame.payload.size());
  std::ranges::copy(encode_header(frame), bytes.begin());
  std::copy_n(frame.payload.data(), frame.payload.size(), bytes.begin() + kHeaderBytes);
  return bytes;
}

// A loop, its connections by the id of their peers, and what they have heard.
class End {
 public:
  End() = default;
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() { loop.stop(); }

  void run(const std::function<void()>& task) {
    std::packaged_task<void()> packaged(task);
    std::future<void> done = packaged.get_future();
    loop.post(
        [shared = std::make_shared<decltype(packaged)>(std::move(packaged))] { (*shared)(); });
    done.get();
  }

  // Sends back every frame. The guest's connection alone may always stall for long.
  Address listen(double seconds) {
    const auto accepted = [this, seconds](const Hello& hello, const Socket& socket) {
      const Connection::Limits limits{kLimit, hello.from == kGuest ? kLong : seconds};
      const auto echo = [this, from = hello.from](Frame frame) {
        if (frame.epoch == 0) throw ProtocolError("a stale frame");
        connections.at(from).send(std::move(frame));
      };
      connections.try_emplace(hello.from, loop, socket, limits,
                              Connection::Handlers{echo, {}, note_end()});
    };
    return listeners_.emplace_back(loop, kLoopback, kHost, kSecret, accepted, seconds).address();
  }

  void call(const Address& address, const char* secret = kSecret, double seconds = kLong,
            std::uint64_t from = kGuest) {
    run([&] {
      connections.clear();
      connections.try_emplace(
          kHost, loop, address, secret, Hello{from, kHost}, Connection::Limits{kLimit, seconds},
          Connection::Handlers{[this](Frame frame) { frames.put(std::move(frame)); },
                               [this] { backlogs.put(connections.at(kHost).backlog()); },
                               note_end()});
    });
  }

  void send(const Frame& frame) {
    run([&] { connections.at(kHost).send(frame); });
  }

  bool is_echoed() {
    const Frame frame = numbered(9, 5000);
    send(frame);
    return bytes_of(frames.take()) == bytes_of(frame);
  }

  Queue<Frame> frames;
  Queue<std::size_t> backlogs;
  Queue<std::string> ends;
  Queue<std::exception_ptr> failures;
  Loop loop{std::nullopt, [this](std::exception_ptr error) { failures.put(std::move(error)); }};
  std::map<std::uint64_t, Connection> connections;

 private:
  std::function<void(const std::string&)> note_end() {
    return [this](const std::string& reason) { ends.put(reason); };
  }

  std::deque<Listener> listeners_;
};

// Whatever else a test does to the host, the guest's connection must go on.
class HubConnection : public testing::Test {
 protected:
  void SetUp() override {
    guest.call(patient);
    ASSERT_TRUE(guest.is_echoed());
  }

  void TearDown() override {
    EXPECT_TRUE(guest.is_echoed());
    EXPECT_TRUE(guest.ends.empty() && host.failures.empty());
  }

  // Tries again if a loaded machine makes it miss a short deadline.
  HandPeer member_at(const Address& address) {
    for (int attempts = 100;;) {
      try {
        HandPeer peer(address);
        peer.prove(kSecret, {++last_id, kHost});
        return peer;
      } catch (const std::runtime_error&) {
        if (--attempts == 0) throw;
      }
    }
  }

  End host;
  End guest;
  Address patient = host.listen(kLong);
  Address hasty = host.listen(kShort);
  std::uint64_t last_id = kGuest;
};

TEST_F(HubConnection, CarriesFramesOfAnySizeInOrderEvenIfSentBeforeTheHandshake) {
  std::vector<Frame> sent;
  for (const std::size_t size : {0, 1, 4063, 4064, 4096, 65536, 262144, 262145, 1 << 20, 0}) {
    for (int copy = 0; copy < (size < 2 ? 200 : 3); ++copy) {
      sent.push_back(numbered(sent.size(), size));
    }
  }
  End other;
  std::int64_t bytes = 0;
  other.call(patient, kSecret, kLong, ++last_id);
  other.run([&] {
    for (const Frame& frame : sent) other.connections.at(kHost).send(frame);
  });
  for (const Frame& frame : sent) {
    ASSERT_TRUE(bytes_of(other.frames.take()) == bytes_of(frame)) << frame.chunk;
    bytes += std::ssize(bytes_of(frame));
  }
  EXPECT_EQ(other.backlogs.take(), 0U);
  EXPECT_EQ(other.loop.bytes_sent(), bytes);
  EXPECT_EQ(other.loop.bytes_received(), bytes);
}

TEST_F(HubConnection, RefusesAnotherSecret) {
  End other;
  other.call(patient, "theirs", kLong, ++last_id);
  other.send(numbered(1, 10));
  const std::string reason = other.ends.take();
  EXPECT_SAYS(reason, "the peer has another secret");
  EXPECT_EQ(reason.find("theirs"), std::string::npos);
  host.run([&] { EXPECT_EQ(host.connections.size(), 1U); });
}

TEST_F(HubConnection, ShutsOutACallerThatSendsFramesWithNoProof) {
  const HandPeer stranger(patient);
  stranger.write(bytes_of(numbered(1, 100'000)));
  EXPECT_TRUE(stranger.is_shut_out());
  host.run([&] { EXPECT_EQ(host.connections.size(), 1U); });
}

TEST_F(HubConnection, ShutsOutACallerThatIsSilentOrStopsHalfway) {
  const HandPeer silent(hasty);
  const HandPeer halting(hasty);
  halting.write(make_challenge());
  EXPECT_TRUE(silent.is_shut_out());
  EXPECT_TRUE(halting.is_shut_out());
}

TEST_F(HubConnection, KeepsFewStrangersAndLetsAMemberInAmongThem) {
  constexpr std::size_t kCrowd = 3 * Listener::kMaxStrangers;
  std::vector<HandPeer> crowd;
  while (crowd.size() < kCrowd) std::ignore = crowd.emplace_back(patient).read<Challenge>();
  for (std::size_t at = 0; at < kCrowd; ++at) {
    const bool evicted = at < kCrowd - Listener::kMaxStrangers;
    ASSERT_EQ(evicted, evicted ? crowd[at].is_shut_out() : crowd[at].is_shut_out(0)) << at;
  }
  End other;
  other.call(patient, kSecret, kLong, ++last_id);
  EXPECT_TRUE(other.is_echoed());
}

TEST_F(HubConnection, ClosesOnABadHeaderWithoutWaitingForItsPayload) {
  const auto reason_for = [&](std::size_t at, auto value) {
    auto header = encode_header(numbered(1, 0));
    store_little(&header[at], value);
    const HandPeer peer = member_at(patient);
    peer.write(header);
    EXPECT_TRUE(peer.is_shut_out());
    return host.ends.take();
  };
  EXPECT_SAYS(reason_for(0, std::uint16_t{0}), "version 0, not 1");
  EXPECT_SAYS(reason_for(0, std::uint16_t{2}), "version 2, not 1");
  EXPECT_SAYS(reason_for(2, std::uint16_t{kKinds}), "unknown kind");
  EXPECT_SAYS(reason_for(2, std::uint16_t{256}), "unknown kind 256");
  EXPECT_SAYS(reason_for(4, std::uint32_t{kLimit + 1}), "1048577 bytes, but the limit is 1048576");
  EXPECT_SAYS(reason_for(4, UINT32_MAX), "4294967295 bytes");
  EXPECT_SAYS(reason_for(8, std::uint32_t{0}), "a stale frame");
  EXPECT_SAYS(reason_for(16, std::int64_t{-1}), "negative");
  EXPECT_SAYS(reason_for(24, INT64_MIN), "negative");
}

TEST_F(HubConnection, ClosesOnAStalledFrameButNotOnSilenceBetweenFrames) {
  const std::vector<std::byte> frame = bytes_of(numbered(1, 0));
  const std::vector<std::byte> longer = bytes_of(numbered(1, 100));
  const HandPeer idle = member_at(hasty);
  idle.write(frame);
  for (const std::size_t sent : {1, 32, 131}) {
    const HandPeer peer = member_at(hasty);
    peer.write(std::span(longer).first(sent));
    EXPECT_TRUE(peer.is_shut_out());
    EXPECT_SAYS(host.ends.take(), "a frame stalled for 0.1 s");
  }
  idle.write(frame);
  EXPECT_NO_THROW((std::ignore = idle.read<std::array<std::byte, 2 * kHeaderBytes>>()));
}

TEST_F(HubConnection, DoesNotBlameThePeerForAPauseOfItsOwn) {
  const std::vector<std::byte> frame = bytes_of(numbered(1, 8));
  const HandPeer peer = member_at(hasty);
  host.run([&] {
    peer.write(std::span(frame).first(10));
    host.loop.post_after(kShort / 10, [&] {
      std::this_thread::sleep_for(std::chrono::duration<double>(3 * kShort));
      host.loop.post([&] { peer.write(std::span(frame).subspan(10)); });
    });
  });
  EXPECT_TRUE(std::ranges::equal(peer.read<std::array<std::byte, 40>>(), frame));
  host.run([] {});
}

TEST_F(HubConnection, ReportsAPeerThatClosesInsideAFrame) {
  member_at(patient).write(encode_header(numbered(1, 100)));
  EXPECT_EQ(host.ends.take(), "the peer closed the connection");
}

TEST(HubCall, FailsIfTheListenerIsSilentOrHasAnotherSecret) {
  const Descriptor listener = Descriptor::listen(kLoopback);
  End caller;
  caller.call(listener.local_address());
  const HandPeer pretender = HandPeer::accept(listener);
  pretender.write(make_challenge());
  pretender.write(Verdict{});
  EXPECT_SAYS(caller.ends.take(), "did not prove that it knows the secret");

  caller.call(listener.local_address(), kSecret, kShort);
  EXPECT_SAYS(caller.ends.take(), "no answer in 0.1 s");
  caller.call({"node7", 1});
  EXPECT_SAYS(caller.ends.take(), "'node7' is not a numeric address");
}

TEST(HubCall, IsRepeatedIfACrowdedListenerDropsIt) {
  const Descriptor listener = Descriptor::listen(kLoopback);
  End caller;
  caller.call(listener.local_address());
  caller.send(numbered(5, 0));
  for (int drop = 0; drop < 3; ++drop) HandPeer::accept(listener).write(make_challenge());
  const HandPeer host = HandPeer::accept(listener);
  host.judge(kSecret, kHost);
  EXPECT_EQ((host.read<std::array<std::byte, kHeaderBytes>>()), encode_header(numbered(5, 0)));
  EXPECT_TRUE(caller.ends.empty());
}

TEST(HubLoop, RunsTasksInOrderAndGoesOnAfterOneThrows) {
  End end;
  std::vector<int> order;
  end.loop.post([&] { order.push_back(1); });
  end.loop.post([] { throw std::runtime_error("a fault"); });
  end.run([&] { order.push_back(2); });
  end.loop.stop();
  end.loop.post([&] { order.push_back(3); });
  EXPECT_EQ(order, (std::vector{1, 2}));
  EXPECT_FAILS(std::rethrow_exception(end.failures.take()), std::runtime_error, "a fault");
}

}  // namespace
}  // namespace longgrain::hub
