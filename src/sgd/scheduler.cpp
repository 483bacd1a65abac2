#include "sgd/scheduler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/text.hpp"

namespace longgrain::sgd {
namespace {

constexpr std::array<std::string_view, 5> kScheduleNames{"lock_free", "locked", "round_robin",
                                                         "synchronous", "repeatable"};

// Long enough to hide the claim, and short enough to balance the threads and notice Ctrl-C.
Index block_length(const Workload& workload) {
  constexpr double kNanoseconds = 100'000;
  const double steps = std::clamp(kNanoseconds / workload.step_time(), 8.0, 512.0);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(steps)));
}

}  // namespace

std::string_view to_string(Schedule schedule) {
  return kScheduleNames.at(static_cast<std::size_t>(schedule));
}

Schedule parse_schedule(std::string_view name) {
  for (std::size_t at = 0; at < kScheduleNames.size(); ++at) {
    if (kScheduleNames[at] == name) return static_cast<Schedule>(at);
  }
  reject("schedule is '", name,
         "', but must be 'lock_free', 'locked', 'round_robin', 'synchronous' or 'repeatable'");
}

Scheduler::Scheduler(Workload workload, std::span<double> values, Schedule schedule,
                     Context& context)
    : workload_(std::move(workload)),
      values_(values),
      schedule_(schedule),
      context_(context),
      block_(block_length(workload_)) {
  plan();
  if (schedule == Schedule::kLocked && parts() > 1) {
    locks_ = std::vector<std::atomic<bool>>(workload_.variables);
  }
}

void Scheduler::plan() {
  sharing_ = plan_sharing(workload_, schedule_, context_.team.size(), caution_);
  while (std::ssize(workers_) < parts()) workers_.emplace_back();
  copies_.reset();
  if (parts() > 1 || schedule_ == Schedule::kSynchronous) {
    copies_ = std::make_unique<Copies>(workload_, sharing_, schedule_ == Schedule::kRepeatable);
  }
}

void Scheduler::slow_down() {
  if (!copies_) return;
  caution_ = std::min(4 * caution_, 1e12);
  plan();
}

void Scheduler::run(Steps& steps, std::uint64_t key) {
  run({steps, Shuffle(workload_.terms, key), nullptr});
}

void Scheduler::run(Steps& steps, std::uint64_t key, std::span<const Index> terms) {
  run({steps, Shuffle(std::ssize(terms), key), terms.data()});
}

void Scheduler::run(const Epoch& epoch) {
  const Index count = epoch.order.size();
  if (schedule_ != Schedule::kSynchronous && (parts() == 1 || count < sharing_.fewest_terms)) {
    Worker& worker = workers_[0];
    for (Index first = 0; first < count && !out_of_time(); first += block_) {
      const Range positions{first, std::min(first + block_, count)};
      read_terms(epoch, positions, worker);
      epoch.steps.take(worker.terms.data(), positions.size(), 0, OwnView{values_.data()});
    }
    return;
  }
  copies_->fill_pool(context_, values_);
  if (schedule_ == Schedule::kSynchronous || schedule_ == Schedule::kRepeatable) {
    run_in_rounds(epoch);
  } else {
    run_freely(epoch);
  }
  copies_->empty_pool(context_, values_);
}

void Scheduler::read_terms(const Epoch& epoch, Range positions, Worker& worker) {
  worker.terms.resize(positions.size() + Steps::kLookahead);
  epoch.order.read(positions.begin, worker.terms);
  if (!epoch.listed) return;
  for (Index& term : worker.terms) term = epoch.listed[term];
}

bool Scheduler::out_of_time() {
  context_.monitor.poll();
  return context_.monitor.out_of_time();
}

void Scheduler::Worker::record_staleness(double mean, Index most) {
  staleness_sum += mean;
  ++staleness_samples;
  most_stale = std::max(most_stale, most);
}

Staleness Scheduler::staleness() const {
  Staleness all;
  Index samples = 0;
  for (const Worker& worker : workers_) {
    all.mean += worker.staleness_sum;
    samples += worker.staleness_samples;
    all.most = std::max(all.most, worker.most_stale);
  }
  all.mean /= static_cast<double>(std::max<Index>(samples, 1));
  return all;
}

}  // namespace longgrain::sgd
