#pragma once

#include <vector>

#include "device/stream.hpp"
#include "ot/cost/passes.hpp"
#include "ot/cuda/kernels/pricing.hpp"

namespace longgrain::ot::cuda {

// The pairs of one panel that a ListPairs asks for. They are counted first, so that the caller can
// think again before they take any memory.
template <class T>
class Listing {
 public:
  Listing(const ListPairs<T>& job, device::Stream& stream)
      : job_(job), stream_(&stream), starts_(job.slacks.entries.rows + 1) {
    const auto counts = stream.allocate<Index>(job.slacks.entries.rows);
    job_.counts = counts.data();
    launch();
    const std::vector<Index> found = stream.download(counts);
    for (Index node = 0; node < counts.size(); ++node) {
      starts_[node + 1] = starts_[node] + found[node];
    }
  }

  [[nodiscard]] Index size() const { return starts_.back(); }
  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }

  PairList fetch() {
    constexpr device::Purpose kSupport{"the support of the plan",
                                       "a weaker regulariser gives a sparser plan"};
    if (size() == 0) return {};
    const auto starts = stream_->upload(starts_);
    const auto partners = stream_->allocate<Node>(size(), kSupport);
    const auto costs = stream_->allocate<double>(size(), kSupport);
    job_.starts = starts.data();
    job_.partners = partners.data();
    job_.costs = costs.data();
    launch();
    return {stream_->download(partners), stream_->download(costs)};
  }

 private:
  void launch() { stream_->launch_for_each(job_.slacks.entries.rows * device::kWarp, job_); }

  ListPairs<T> job_;
  device::Stream* stream_;
  std::vector<Index> starts_;
};

}  // namespace longgrain::ot::cuda
