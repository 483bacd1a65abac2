#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hub/lane/lane.hpp"

namespace longgrain::hub {

// The control thread's handle on the lanes. Each runs what it is given in order, on its own loop.
class Lanes {
 public:
  using Task = std::function<void(Lane&)>;

  Lanes(const std::vector<std::unique_ptr<Loop>>& loops, std::string secret, Lane::Hooks hooks)
      : loops_(&loops), secret_(std::move(secret)), hooks_(std::move(hooks)) {}

  // A lane is made when it is first named, since a peer may call before the job is known.
  void post(int stripe, Task task) {
    if (stripe >= std::ssize(lanes_)) lanes_.resize(stripe + 1);
    Loop& loop = *(*loops_)[stripe % loops_->size()];
    if (!lanes_[stripe])
      lanes_[stripe] = std::make_unique<Lane>(loop, stripe, *pace_, secret_, hooks_);
    loop.post([lane = lanes_[stripe].get(), task = std::move(task)] { task(*lane); });
  }

  void post_to_all(int stripes, const Task& task) {
    for (int stripe = 0; stripe < stripes; ++stripe) post(stripe, task);
  }

  void close() { post_to_all(static_cast<int>(lanes_.size()), &Lane::close); }

 private:
  const std::vector<std::unique_ptr<Loop>>* loops_;
  std::string secret_;
  Lane::Hooks hooks_;
  std::unique_ptr<Pace> pace_ = std::make_unique<Pace>();
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace longgrain::hub
