#include "comm/switchboard.hpp"

#include <algorithm>

namespace longgrain::comm {

using State = Transfer::State;

void Switchboard::post(Call& call) {
  std::unique_lock lock(mutex_);
  std::deque<Call*>& queue = waiting_[call.route];
  if (queue.empty() || queue.front()->sending == call.sending) {
    queue.push_back(&call);
    return;
  }
  Call& other = *queue.front();
  queue.pop_front();
  if (queue.empty()) waiting_.erase(call.route);
  call.matched = other.matched = true;
  Call& send = call.sending ? call : other;
  Call& receive = call.sending ? other : call;
  const bool fits = send.source.size() == receive.target.size();

  lock.unlock();  // `withdraw` keeps a matched call alive until its state is set.
  if (fits) std::ranges::copy(send.source, receive.target.begin());
  lock.lock();

  send.state = State::kDone;
  receive.state = fits ? State::kDone : State::kWrongSize;
  ranks_[other.owner()].changed.notify_all();
}

State Switchboard::wait_for(const Call& call, std::chrono::duration<double> time) {
  std::unique_lock lock(mutex_);
  const auto is_lost = [&] { return !call.matched && ranks_[call.peer()].retired; };
  ranks_[call.owner()].changed.wait_for(
      lock, time, [&] { return call.state != State::kPending || abort_message_ || is_lost(); });
  if (call.state != State::kPending) return call.state;
  if (abort_message_) throw NetworkError(*abort_message_);
  return is_lost() ? State::kLost : State::kPending;
}

void Switchboard::withdraw(const Call& call) {
  std::unique_lock lock(mutex_);
  if (call.matched) {
    ranks_[call.owner()].changed.wait(lock, [&] { return call.state != State::kPending; });
    return;
  }
  const auto queue = waiting_.find(call.route);
  std::erase(queue->second, &call);
  if (queue->second.empty()) waiting_.erase(queue);
}

int Switchboard::context_after(int parent, int split) {
  const std::scoped_lock lock(mutex_);
  const int unused = static_cast<int>(contexts_.size()) + 1;
  return contexts_.try_emplace({parent, split}, unused).first->second;
}

void Switchboard::retire(int rank) {
  const std::scoped_lock lock(mutex_);
  ranks_[rank].retired = true;
  wake_all();
}

void Switchboard::abort(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (!abort_message_) abort_message_ = message;
  wake_all();
}

std::optional<std::string> Switchboard::aborted() {
  const std::scoped_lock lock(mutex_);
  return abort_message_;
}

void Switchboard::wake_all() {
  for (Rank& rank : ranks_) rank.changed.notify_all();
}

}  // namespace longgrain::comm
