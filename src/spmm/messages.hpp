#pragma once

#include <chrono>
#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/spmm/plan.hpp"

namespace longgrain::spmm {

// Transfers that began together.
class Requests {
 public:
  void add(comm::Request request) { requests_.push_back(std::move(request)); }

  // Testing one moves them all, so this stops at the first that is still under way.
  void test() {
    while (done_ < requests_.size() && requests_[done_].test()) ++done_;
  }

  void wait() {
    for (comm::Request& request : requests_) request.wait();
    *this = {};
  }

 private:
  std::vector<comm::Request> requests_;
  std::size_t done_ = 0;
};

// Calls visit(to, from) for each other rank. No two ranks turn to the same one at the same step.
template <class Visit>
void for_each_peer(const comm::Communicator& communicator, const Visit& visit) {
  const int ranks = communicator.size();
  for (int distance = 1; distance < ranks; ++distance) {
    visit((communicator.rank() + distance) % ranks,
          (communicator.rank() + ranks - distance) % ranks);
  }
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
Phase phase_of(const comm::Communicator& communicator, const Work& work) {
  const comm::Traffic before = communicator.traffic();
  const double seconds = seconds_of(work);
  return {seconds, communicator.traffic() - before};
}

}  // namespace longgrain::spmm
