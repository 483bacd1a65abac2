#include "hub/node.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "hub/clock.hpp"
#include "hub/control/control.hpp"
#include "hub/job.hpp"
#include "hub/net/placement.hpp"
#include "hub/net/secret.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

constexpr double kPoll = 0.05;  // Seconds between two calls of `cancelled`.
// Seconds between two looks at the store.
constexpr double kFirstPause = 0.01;
constexpr double kLongestPause = 0.5;

bool has_ended(const Tray& tray) { return tray.ended; }

// Misuse stays what it is.
std::exception_ptr as_failure(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::invalid_argument&) {
    return error;
  } catch (const std::bad_alloc&) {
    return std::make_exception_ptr(
        comm::NetworkError("this member has left the job, since it ran out of memory"));
  } catch (const std::exception& other) {
    return std::make_exception_ptr(comm::NetworkError(other.what()));
  }
}

}  // namespace

struct Node::Threads {
  Threads(const MemberOptions& options, Desk& desk, const std::optional<Job>& job, int rank,
          const Placement& placement)
      : rendezvous(options),
        card{random_id(),
             job.has_value(),
             rank,
             placement.host,
             {},
             static_cast<int>(placement.cores.size()),
             options.rack.value_or(-1)} {
    const auto fail = [this](const std::exception_ptr& error) {
      control->post([this, error] { control->end(as_failure(error)); });
    };
    // On the control thread at once, so that no other task sees what the failed one left.
    loops.control = std::make_unique<Loop>(
        std::nullopt, [this](const std::exception_ptr& error) { control->end(as_failure(error)); });
    loops.clerk = std::make_unique<Loop>(
        std::nullopt,
        [this, &desk](const std::exception_ptr& error) { warn_of_store(desk, error); });
    for (const std::optional<int> core : placement.cores) {
      loops.lanes.push_back(std::make_unique<Loop>(core, fail));
    }
    try {
      for (const std::string& ip : placement.ips) listen(ip);
      control = std::make_unique<Control>(loops, desk, rendezvous, card, job);
    } catch (...) {
      stop();
      throw;
    }
    control->post([this] { control->start(); });
  }
  Threads(const Threads&) = delete;
  Threads(Threads&&) = delete;
  Threads& operator=(const Threads&) = delete;
  Threads& operator=(Threads&&) = delete;
  ~Threads() { stop(); }

  void listen(const std::string& ip) {
    const auto accepted = [this](const Hello& hello, const Socket& socket) {
      control->post([this, hello, socket] { control->accept(hello, socket); });
    };
    listeners.push_back(
        std::make_unique<Listener>(*loops.control, ip, card.id, rendezvous.secret(), accepted));
    card.addresses.push_back(listeners.back()->address());
  }

  void warn_of_store(Desk& desk, const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& reason) {
      if (std::exchange(warned_of_store, true)) return;
      desk.log(Event::Kind::kWarning,
               concat("the rendezvous store failed, and without it nobody can join and no tie can ",
                      "be broken: ", reason.what()));
    }
  }

  void stop() const {
    loops.control->stop();
    for (const auto& lane : loops.lanes) lane->stop();
    loops.clerk->stop();
  }

  Rendezvous rendezvous;
  Card card;
  bool warned_of_store = false;
  Loops loops;
  std::unique_ptr<Control> control;
  std::vector<std::unique_ptr<Listener>> listeners;
};

Node::Node(MemberOptions options, const std::optional<Job>& job, int rank)
    : options_(std::move(options)) {
  check_member(options_);
  if (rank < 0) reject("rank is ", rank, ", which is negative");
  join(job, rank);
}

Node::~Node() {
  if (!threads_) return;
  tell(&Control::leave);
  while (!desk_.wait(kLongestPause, has_ended)) continue;
  stop();
}

void Node::join(const std::optional<Job>& job, int rank) {
  const double deadline = now() + options_.start_timeout;
  const Placement placement = place(options_, !job);
  const auto is_in = [](const Tray& tray) { return tray.welcome.has_value(); };
  bool signed_in = false;
  std::string store_error;
  for (double pause = kFirstPause;; pause = std::min(1.5 * pause, kLongestPause)) {
    try {
      if (!threads_) threads_ = std::make_unique<Threads>(options_, desk_, job, rank, placement);
      if (!signed_in) threads_->rendezvous.sign_in(threads_->card);
      signed_in = true;
      tell([contacts = threads_->rendezvous.contacts()](Control& control) {
        control.knock_at(contacts);
      });
      store_error.clear();
    } catch (const std::runtime_error& error) {
      store_error = error.what();  // The store may not be up yet.
    }
    if (await(is_in, std::clamp(deadline - now(), 0.0, pause))) return;
    // Once it is let in, the time for catching up does not count.
    if (desk_.open([](const Tray& tray) { return tray.status.epoch > 0; })) break;
    if (now() >= deadline) give_up(job, store_error);
  }
  await(is_in);
}

void Node::give_up(const std::optional<Job>& job, const std::string& store_error) {
  std::string why = desk_.open([](const Tray& tray) { return tray.obstacle; });
  if (why.empty() && !store_error.empty()) why = store_error;
  if (why.empty()) {
    std::vector<int> absent = threads_->rendezvous.absent(job ? job->options.workers : 0);
    absent.insert(absent.begin(), 0);
    why = concat(name_ranks(absent), absent.size() == 1 ? " is" : " are",
                 " missing, or out of reach, or under another job name or secret");
  }
  throw comm::NetworkError(concat("the job did not start or let this member in within ",
                                  options_.start_timeout, " s: ", one_line(why)));
}

Status Node::status() {
  Status status = desk_.open([](const Tray& tray) { return tray.status; });
  if (!threads_) return status;
  for (const auto& lane : threads_->loops.lanes) {
    status.bytes_sent += lane->bytes_sent();
    status.bytes_received += lane->bytes_received();
  }
  return status;
}

void Node::check() {
  if (failure_) std::rethrow_exception(failure_);
  if (!threads_) throw std::logic_error("this member of the hub is closed");
}

void Node::tell(std::function<void(Control&)> task) {
  Control& control = *threads_->control;
  control.post([&control, task = std::move(task)] { task(control); });
}

bool Node::await(const Awaited& has_come, double seconds) {
  try {
    poll();  // Otherwise a run of short waits would never ask.
    if (!watch([&](const Tray& tray) { return tray.ended || has_come(tray); }, seconds))
      return false;
  } catch (...) {
    abandon("this member has left the job, since a call was interrupted");
    throw;
  }
  if (desk_.open(has_come)) return true;
  failure_ = desk_.open([](const Tray& tray) { return tray.failure; });
  if (!failure_) failure_ = std::make_exception_ptr(comm::NetworkError("the job has ended"));
  std::rethrow_exception(failure_);
}

bool Node::watch(const Awaited& has_come, double seconds) {
  const double deadline = now() + seconds;
  while (true) {
    desk_.wait(std::clamp(deadline - now(), 0.0, kPoll),
               [&](const Tray& tray) { return !tray.events.empty() || has_come(tray); });
    const bool come = desk_.open(has_come);
    pass_events();
    if (come) return true;
    poll();
    if (now() >= deadline) return false;
  }
}

void Node::poll() {
  if (!options_.cancelled || now() - polled_at_ < kPoll) return;
  polled_at_ = now();
  cancelled_ = options_.cancelled();
  if (cancelled_) throw Cancelled();
}

void Node::pass_events() {
  for (const Event& event : desk_.open([](Tray& tray) { return std::exchange(tray.events, {}); })) {
    if (options_.log) options_.log(event);
  }
}

void Node::abandon(const std::string& why) {
  failure_ = std::make_exception_ptr(comm::NetworkError(why));
  if (threads_) tell(&Control::leave);
}

void Node::close() {
  if (!threads_) return;
  // A flag that stays raised must not cut the handover short too.
  if (cancelled_ && options_.cancelled()) options_.cancelled = nullptr;
  tell(&Control::leave);
  try {
    watch(has_ended, std::numeric_limits<double>::infinity());
  } catch (...) {
    stop();
    throw;
  }
  stop();
}

void Node::stop() {
  const Status last = status();
  threads_.reset();
  desk_.open([&](Tray& tray) { tray = {.status = last, .ended = true}; });
  release_spare_blocks();
}

}  // namespace longgrain::hub
