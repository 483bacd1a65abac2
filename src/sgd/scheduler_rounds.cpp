// The schedules in which no step sees what another thread does in the same round. Their results
// depend on the parts, and not on when those ran.
#include <algorithm>

#include "sgd/scheduler.hpp"

namespace longgrain::sgd {

void Scheduler::run_in_rounds(const Epoch& epoch) {
  const Index count = epoch.order.size();
  const Index round = sharing_.stint * parts();
  // In a minibatch a step misses all before it. Otherwise it has seen those of its own part.
  const Index unseen = schedule_ == Schedule::kSynchronous ? round - 1 : round - sharing_.stint;
  workers_[0].record_staleness(static_cast<double>(unseen) / 2, unseen);

  bool last = count == 0;
  for (Index first = 0; !last; first += round) {
    last = first + round >= count || out_of_time();
    const Index due = last ? copies_->all() : copies_->due_after((first + round) / parts());
    context_.team.run(parts(), [&](int part) {
      Worker& worker = workers_[part];
      if (first == 0) copies_->start(part);
      const Range positions = Range{first, std::min(first + round, count)}.piece(part, parts());
      read_terms(epoch, positions, worker);
      worker.changes.clear();
      if (sharing_.replicas) {
        epoch.steps.take(worker.terms.data(), positions.size(), part, copies_->replica(part));
      } else {
        epoch.steps.take(worker.terms.data(), positions.size(), part,
                         copies_->deferred(part, values_.data(), worker.changes));
      }
      copies_->publish(part, due);
    });
    context_.team.run(parts(), [&](int part) {
      make_changes(part);
      copies_->collect(part, due, last);
    });
  }
}

// Each part makes everyone's changes to its own share of the variables, in the order of the terms.
void Scheduler::make_changes(int part) {
  const Range own = Range{0, std::ssize(values_)}.piece(part, parts());
  const double* begin = values_.data() + own.begin;
  double unused = 0;
  for (int other = 0; other < parts(); ++other) {
    for (const Change& change : workers_[other].changes) {
      const bool owned = static_cast<std::uint64_t>(change.number - begin) <
                         static_cast<std::uint64_t>(own.size());
      *(owned ? change.number : &unused) += change.amount;  // A branch here would be a coin toss.
    }
  }
}

}  // namespace longgrain::sgd
