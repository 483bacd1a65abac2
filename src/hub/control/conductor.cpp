#include "hub/control/conductor.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "hub/clock.hpp"
#include "hub/job.hpp"

namespace longgrain::hub {

Conductor::Conductor(const Epoch& epoch, Peers& peers, Watch& watch)
    : epoch_(&epoch),
      peers_(&peers),
      watch_(&watch),
      workers_(std::ranges::count_if(epoch.view.members, works)),
      voters_(static_cast<int>(std::ranges::count(epoch.view.members, false, &Card::retiring))),
      round_(epoch.view.round + 1),
      steps_(epoch.view.steps),
      seats_(epoch.size()) {
  std::iota(workers_.begin(), workers_.end(), 0);
}

void Conductor::receive(int from, Ready ready) {
  if (ready.round < round_) return;  // The step closed without this worker.
  Seat& seat = seats_[from];
  expect(ready.round == round_ && epoch_->is_worker(from) && !seat.ready, "a call out of turn");
  seat.ready = std::move(ready);
  seat.ready_at = now();
  if (ready_++ == 0) first_ready_at_ = seat.ready_at;
  expel_dissenters();
}

void Conductor::receive(int from, const Prepared& prepared) {
  expect(plan_ && prepared.round == round_ && !std::exchange(seats_[from].prepared, true),
         "a round that was prepared out of turn");
  ++prepared_;
}

void Conductor::advance(const std::optional<Ready>& notice, bool hold) {
  if (!plan_) plan(notice, hold);
  if (plan_ && prepared_ == voters_) commit(*plan_);

  const double patience = epoch_->job().options.patience;
  if (ready_ == 0 || now() - first_ready_at_ < patience) return;
  for (const int place : workers_) {
    if (!seats_[place].ready) {
      expel(place,
            concat("the others waited ", patience, " s (patience) for it after step ", steps_));
    }
  }
}

void Conductor::plan(const std::optional<Ready>& notice, bool hold) {
  const bool backups = epoch_->job().options.backup_workers > 0;
  const std::optional<Ready>& own = seats_.front().ready;
  if (!own) {
    if (backups && !hold) plan_with_backups();
    if (!backups && notice && notice->round == round_) issue(notice->call, workers_);
  } else if (own->call.mode == Mode::kRestore) {
    plan_restore();
  } else if (backups && is_step(own->call.mode)) {
    plan_with_backups();
  } else {
    issue(own->call, workers_);
  }
}

void Conductor::plan_restore() {
  if (ready_ < std::ssize(workers_)) return;
  for (const int place : workers_) {
    if (const std::optional<Ready>& ready = seats_[place].ready;
        ready && ready->call.offered_steps) {
      issue(ready->call, {place});
      return;
    }
  }
  issue({Mode::kRestore}, {});
}

// The rules come from the worker that has skipped the fewest steps, whose schedule lags least.
void Conductor::plan_with_backups() {
  const int needed = static_cast<int>(workers_.size()) - epoch_->job().options.backup_workers;
  if (ready_ < needed) return;
  const Ready* model = nullptr;
  std::vector<int> roster;
  for (const int place : workers_) {
    const std::optional<Ready>& ready = seats_[place].ready;
    if (!ready || !is_step(ready->call.mode)) continue;
    if (model != nullptr && ready->call.mode != model->call.mode) continue;
    if (model == nullptr || ready->skipped < model->skipped) model = &*ready;
    roster.push_back(place);
  }
  if (model != nullptr && std::ssize(roster) >= needed) issue(model->call, std::move(roster));
}

void Conductor::issue(Call call, std::vector<int> roster) {
  const std::int64_t steps = is_step(call.mode) ? steps_ + 1 : call.offered_steps.value_or(steps_);
  plan_ = Plan{round_, steps, std::move(call), std::move(roster)};
  peers_->broadcast(epoch_->view, *plan_);
}

void Conductor::commit(const Plan& plan) {
  const double time = now();
  Commit commit{round_, {}};
  if (is_step(plan.call.mode)) {
    for (const int place : workers_) {
      const Seat& seat = seats_[place];
      commit.late_seconds.push_back((seat.ready ? seat.ready_at : time) - first_ready_at_);
    }
    double last_ready_at = 0;
    for (const int place : plan.roster)
      last_ready_at = std::max(last_ready_at, seats_[place].ready_at);
    if (watch_->note(time - last_ready_at, time)) {
      wants_survey_ = worth_surveying(epoch_->job(), epoch_->view.members);
    }
  }
  peers_->broadcast(epoch_->view, commit);
  ++round_;
  steps_ = plan.steps;
  seats_.assign(seats_.size(), {});
  ready_ = prepared_ = 0;
  plan_.reset();
}

void Conductor::expel_dissenters() {
  const std::optional<Ready>& own = seats_.front().ready;
  if (!own) return;
  for (const int place : workers_) {
    const std::optional<Ready>& ready = seats_[place].ready;
    if (ready && ready->call.mode != own->call.mode) {
      expel(place, concat("after step ", steps_, " it called ", name_of(ready->call.mode),
                          ", and the eldest worker called ", name_of(own->call.mode)));
    }
  }
}

void Conductor::expel(int place, const std::string& why) {
  const Card& card = epoch_->view.members[place];
  if (!expelled_.insert(card.id).second) return;
  peers_->broadcast(epoch_->view, Notice{concat(name_of(card), " is dropped: ", why), card.id});
}

}  // namespace longgrain::hub
