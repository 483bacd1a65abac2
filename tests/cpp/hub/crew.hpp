// A job whose members are threads, and the one process that they must equal.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "longgrain/hub/client.hpp"
#include "longgrain/hub/server.hpp"

namespace longgrain::hub {

using Rules = std::vector<train::Rule>;
using Ranks = std::vector<int>;
template <class T>
using Arrays = std::vector<std::vector<T>>;

// With chunks of 256 bytes: many, with a short last one; a tiny one; none; and whole ones only.
inline constexpr std::array<std::size_t, 4> kSizes{333, 1, 0, 128};
inline constexpr int kTensors = kSizes.size();

inline Ranks first_ranks(int count) {
  Ranks ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

template <class T>
Arrays<T> initial_values(int rank) {
  Arrays<T> values;
  for (const std::size_t size : kSizes) {
    std::vector<T>& tensor = values.emplace_back(size);
    for (std::size_t at = 0; at < size; ++at) tensor[at] = std::cos(rank + (0.1 * at) + size);
  }
  return values;
}

// Of the mean squared error on the joined batch of `ranks`. It depends on the values, so stale ones
// show, and it is far from zero, where Adam would magnify rounding.
template <class T>
std::vector<T> gradient_at(const std::vector<T>& values, std::int64_t step, const Ranks& ranks) {
  std::vector<T> gradient(values.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    double sum = 0;
    for (const int rank : ranks) {
      const double feature = 1 + (0.5 * std::sin((7.0 * rank) + (3.0 * step) + at));
      sum += feature * ((feature * values[at]) - (at % 2 == 0 ? 9 : -9));
    }
    gradient[at] = sum / ranks.size();
  }
  return gradient;
}

template <class T>
double distance(const std::vector<T>& a, const std::vector<T>& b) {
  double most = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t at = 0; at < std::min(a.size(), b.size()); ++at) {
    const double gap = std::abs(a[at] - b[at]) / (1 + std::abs(b[at]));
    most = std::isnan(gap) ? INFINITY : std::max(most, gap);
  }
  return most;
}

template <class T>
double distance(const Arrays<T>& a, const Arrays<T>& b) {
  double most = 0;
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    most = std::max(most, distance(a[tensor], b[tensor]));
  }
  return most;
}

template <class T>
inline constexpr double kRounding = 50 * std::numeric_limits<T>::epsilon();

// The last tensor is in group 1.
inline int group_of(int tensor) { return tensor == kTensors - 1 ? 1 : 0; }

// The same optimizer for both groups, at a rate that changes with each step.
inline Rules scheduled(train::Rule rule, std::int64_t step) {
  Rules rules;
  for (const double lr : {0.05 / (1 + step), 0.01}) {
    if (auto* sgd = std::get_if<train::Sgd>(&rule)) sgd->lr = lr;
    if (auto* adam = std::get_if<train::Adam>(&rule)) adam->lr = lr;
    rules.push_back(rule);
  }
  return rules;
}

// Its result depends on all past steps, so lost optimizer state shows.
inline constexpr train::Sgd kMomentum{.momentum = 0.9};

template <class T>
struct OneProcess {
  void update(int tensor, const std::vector<T>& gradient, const train::Rule& rule) {
    const train::Slice<T> slice{.size = std::ssize(gradient),
                                .parameter = values[tensor].data(),
                                .gradient = gradient.data(),
                                .first = first[tensor].data(),
                                .second = second[tensor].data(),
                                .window_mean = window_mean[tensor].data(),
                                .step = ++updates[tensor]};
    train::fused_step(std::span(&slice, 1), rule, {}, {.threads = 1});
  }

  void step(const Ranks& ranks, const train::Rule& rule = kMomentum) {
    const Rules rules = scheduled(rule, steps);
    for (int tensor = 0; tensor < kTensors; ++tensor) {
      update(tensor, gradient_at(values[tensor], steps, ranks), rules[group_of(tensor)]);
    }
    ++steps;
  }

  static Arrays<T> zeros() {
    Arrays<T> arrays;
    for (const std::size_t size : kSizes) arrays.emplace_back(size);
    return arrays;
  }

  Arrays<T> values = initial_values<T>(0);
  Arrays<T> first = zeros();
  Arrays<T> second = zeros();
  Arrays<T> window_mean = zeros();
  std::array<std::int64_t, kTensors> updates{};
  std::int64_t steps = 0;
};

// The values after one step for each roster.
template <class T = double>
Arrays<T> values_after(const std::vector<Ranks>& rosters, const train::Rule& rule = kMomentum) {
  OneProcess<T> one;
  for (const Ranks& ranks : rosters) one.step(ranks, rule);
  return one.values;
}

template <class T>
std::vector<Tensor<T>> tensors_of(Arrays<T>& values) {
  std::vector<Tensor<T>> tensors;
  tensors.reserve(values.size());
  for (int tensor = 0; tensor < std::ssize(values); ++tensor) {
    tensors.push_back({std::ssize(values[tensor]), values[tensor].data(), group_of(tensor)});
  }
  return tensors;
}

template <class T = double>
struct Worker {
  explicit Worker(const ClientOptions& options)
      : rank(options.rank),
        values(initial_values<T>(rank)),
        hub(tensors_of(values), logged(options)),
        steps(hub.status().steps) {}

  // From the last tensor to the first, as backward does.
  void push_all() {
    for (int tensor = kTensors; tensor-- > 0;) {
      hub.push(tensor, gradient_at(values[tensor], steps, {rank}));
    }
  }

  StepReport step(const train::Rule& rule = kMomentum) {
    const Rules rules = scheduled(rule, steps);
    if (steps % 2 == 1) hub.begin(rules);
    push_all();
    StepReport report = hub.step(rules);
    steps = report.steps;
    return report;
  }

  [[nodiscard]] std::string heard(Event::Kind kind) const {
    std::string lines;
    for (const Event& event : events) lines += event.kind == kind ? event.text + "\n" : "";
    return lines;
  }

  ClientOptions logged(ClientOptions options) {
    options.member.log = [this](const Event& event) { events.push_back(event); };
    return options;
  }

  int rank;
  std::vector<Event> events;
  Arrays<T> values;
  Client<T> hub;
  std::int64_t steps;
};

class Crew {
 public:
  explicit Crew(int workers, int servers = 0)
      : job{.workers = workers, .servers = servers, .chunk_bytes = 256, .probe = false} {}

  // A member that fails, or a test that hangs, cancels the rest.
  [[nodiscard]] MemberOptions member() {
    return {.store = store,
            .secret = "ours",
            .interfaces = {"127.0.0.1"},
            .threads = threads,
            .pin = false,
            .cancelled = [this] { return is_over(); }};
  }

  [[nodiscard]] ClientOptions options(int rank) {
    ClientOptions options{rank, member(), job};
    options.member.host = "host" + std::to_string(rank);
    if (racks > 0) options.member.rack = rank % racks;
    return options;
  }

  void check() const {
    if (is_over()) throw std::runtime_error("gave up waiting");
  }

  void await(const std::function<bool()>& done) const {
    while (!done()) {
      check();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  // Runs `body` for each number below `count`, on a thread of its own.
  void together(int count, const std::function<void(int)>& body) {
    std::vector<std::jthread> running;
    for (const int number : first_ranks(count)) {
      running.emplace_back([&, number] {
        try {
          body(number);
        } catch (const std::exception& error) {
          ADD_FAILURE() << "member " << number << ": " << error.what();
          failed_ = true;
        }
      });
    }
  }

  // Runs `body` for each rank, beside the job's servers.
  void run(const std::function<void(int)>& body) {
    together(job.workers + job.servers, [&](int number) { play(number, body); });
  }

  // As the worker of this rank or, past the workers, as a server until the job ends.
  void play(int number, const std::function<void(int)>& work) {
    if (number < job.workers) {
      work(number);
      return;
    }
    Server server(options(number).member);
    await([&] { return server.wait(1); });
  }

  JobOptions job;
  std::shared_ptr<Store> store = memory_store();
  int threads = 1;
  int racks = 0;  // If any, members are dealt to them in turn.

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_over() const { return failed_ || Clock::now() > deadline_; }

  Clock::time_point deadline_ = Clock::now() + std::chrono::seconds(120);
  std::atomic<bool> failed_ = false;
};

}  // namespace longgrain::hub
