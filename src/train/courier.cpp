#include "train/courier.hpp"

#include <chrono>

#include "longgrain/base/errors.hpp"

namespace longgrain::train {

Courier::Courier(std::function<void(Index)> errand, std::atomic<bool>& abandoned)
    : errand_(std::move(errand)), abandoned_(&abandoned), thread_([this] { serve(); }) {}

Courier::~Courier() {
  if (std::uncaught_exceptions() > exceptions_at_start_) *abandoned_ = true;
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Courier::release_next() {
  {
    const std::scoped_lock lock(mutex_);
    ++released_;
  }
  changed_.notify_all();
}

// This needs no deadline, since every wait of an errand has one.
void Courier::wait_for(Index count, const std::function<bool()>& cancelled) {
  constexpr std::chrono::milliseconds kSlice(50);
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kSlice, [&] { return done_ >= count || failure_; })) {
    if (cancelled && cancelled()) {
      *abandoned_ = true;
      failure_ = std::make_exception_ptr(Cancelled());
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Courier::serve() {
  try {
    for (Index next = 0;; ++next) {
      {
        std::unique_lock lock(mutex_);
        done_ = next;
        changed_.notify_all();
        changed_.wait(lock, [&] { return released_ > next || closing_; });
        if (released_ == next || *abandoned_) return;
      }
      errand_(next);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

}  // namespace longgrain::train
