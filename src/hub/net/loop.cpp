#include "hub/net/loop.hpp"

// Every task passes through Asio's locked queue, so its fences add nothing, and g++ refuses them
// under ThreadSanitizer.
#define BOOST_ASIO_DISABLE_FENCED_BLOCK

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "hub/net/channel.hpp"

namespace longgrain::hub {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Clock = std::chrono::steady_clock;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
using Stream = asio::posix::basic_stream_descriptor<Executor>;

// A thread that starts meanwhile leaves signals to the user's threads, all but its own faults.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void settle_thread([[maybe_unused]] std::optional<int> core) {
#ifdef __linux__
  pthread_setname_np(pthread_self(), "longgrain-hub");
  if (!core) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(*core, &mask);
  pthread_setaffinity_np(pthread_self(), sizeof mask, &mask);  // If refused, it runs unpinned.
#endif
}

}  // namespace

struct Loop::Core {
  std::function<void(std::exception_ptr)> failed;
  std::atomic<std::int64_t> sent = 0;
  std::atomic<std::int64_t> received = 0;
  std::atomic<bool> stopped = false;
  std::mutex stopping;
  // With a concurrency hint of 1, other threads' tasks could overtake the loop's own.
  asio::io_context context;
  Timer forever{context.get_executor(), Clock::time_point::max()};  // Keeps run() from returning.
  std::thread thread;

  void run() {
    while (!stopped) {
      try {
        context.run();
      } catch (...) {
        failed(std::current_exception());
      }
    }
  }
};

Loop::Loop(std::optional<int> core, std::function<void(std::exception_ptr)> failed)
    : core_(std::make_unique<Core>()) {
  core_->failed = std::move(failed);
  core_->forever.async_wait([](boost::system::error_code) {});
  const SignalsBlocked blocked;
  core_->thread = std::thread([loop = core_.get(), core] {
    settle_thread(core);
    loop->run();
  });
}

Loop::~Loop() { stop(); }

void Loop::post(std::function<void()> task) {
  if (!core_->stopped) asio::post(core_->context.get_executor(), std::move(task));
}

void Loop::post_after(double seconds, std::function<void()> task) {
  if (core_->stopped) return;
  const std::chrono::duration<double> delay(seconds > 0 ? std::min(seconds, 1e9) : 0);
  const auto timer = std::make_shared<Timer>(core_->context.get_executor(),
                                             std::chrono::ceil<Clock::duration>(delay));
  timer->async_wait([timer, task = std::move(task)](boost::system::error_code) { task(); });
}

void Loop::stop() {
  const std::scoped_lock lock(core_->stopping);
  core_->stopped = true;
  core_->context.stop();
  if (core_->thread.joinable()) core_->thread.join();
}

std::int64_t Loop::bytes_sent() const { return core_->sent; }
std::int64_t Loop::bytes_received() const { return core_->received; }

void count_sent(Loop& loop, std::int64_t bytes) { loop.core().sent += bytes; }
void count_received(Loop& loop, std::int64_t bytes) { loop.core().received += bytes; }
void report_failure(Loop& loop) { loop.core().failed(std::current_exception()); }

struct Channel::Watched : std::enable_shared_from_this<Watched> {
  Stream stream;

  Watched(const Executor& executor, int number) : stream(executor, number) {}

  void wait(Stream::wait_type event, std::function<void()> task) {
    stream.async_wait(event,
                      [weak = weak_from_this(), task = std::move(task)](boost::system::error_code) {
                        if (!weak.expired()) task();
                      });
  }
};

Channel::Channel(Loop& loop, Descriptor socket)
    : socket_(std::move(socket)),
      watched_(std::make_shared<Watched>(loop.core().context.get_executor(), socket_.number())) {}

Channel::~Channel() { release(); }

void Channel::when_readable(std::function<void()> task) {
  watched_->wait(Stream::wait_read, std::move(task));
}

void Channel::when_writable(std::function<void()> task) {
  watched_->wait(Stream::wait_write, std::move(task));
}

Descriptor Channel::release() {
  if (const auto watched = std::exchange(watched_, nullptr)) watched->stream.release();
  return std::move(socket_);
}

}  // namespace longgrain::hub
