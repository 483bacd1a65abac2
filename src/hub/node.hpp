// A member of a job, as the user's thread sees it. Clients and servers are both made of one.
#pragma once

#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "hub/desk.hpp"
#include "longgrain/hub/options.hpp"

namespace longgrain::hub {

class Control;

class Node {
 public:
  using Awaited = std::function<bool(const Tray&)>;

  // Returns once the member is in the job, with the Welcome on its desk. A server gives no job, and
  // a worker one that it has checked.
  Node(MemberOptions options, const std::optional<Job>& job, int rank);
  Node(const Node&) = delete;
  Node(Node&&) = delete;
  Node& operator=(const Node&) = delete;
  Node& operator=(Node&&) = delete;
  ~Node();

  [[nodiscard]] Desk& desk() { return desk_; }
  [[nodiscard]] Status status();

  // Throws if the member is closed, or cannot go on.
  void check();
  void tell(std::function<void(Control&)> task);
  // Logs events while it waits. Returns false if the time is up. If it throws, the member leaves.
  bool await(const Awaited& has_come, double seconds = std::numeric_limits<double>::infinity());
  // Starts to leave, and makes every later call fail.
  void abandon(const std::string& why);
  void close();

 private:
  struct Threads;

  void join(const std::optional<Job>& job, int rank);
  [[noreturn]] void give_up(const std::optional<Job>& job, const std::string& store_error);
  bool watch(const Awaited& has_come, double seconds);
  void poll();  // Throws Cancelled if the user asks for it.
  void pass_events();
  void stop();

  MemberOptions options_;
  Desk desk_;
  std::unique_ptr<Threads> threads_;  // None once closed.
  std::exception_ptr failure_;
  bool cancelled_ = false;
  double polled_at_ = 0;
};

}  // namespace longgrain::hub
