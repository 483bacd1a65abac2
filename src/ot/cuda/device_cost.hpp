#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ot/cost/distant_cost.hpp"
#include "ot/cuda/kernels/pricing.hpp"
#include "ot/cuda/panels.hpp"

namespace longgrain::ot::cuda {

// Costs that only a device reads.
template <class T>
class DeviceCost final : public DistantCost {
 public:
  DeviceCost(std::unique_ptr<Panels<T>> panels, std::vector<double> offsets,
             device::Stream& stream);

  [[nodiscard]] const Panels<T>& panels() const { return *panels_; }
  [[nodiscard]] Pointer<const double> device_offsets() const { return device_offsets_.data(); }

  [[nodiscard]] device::Stream* stream() const override { return stream_; }
  void price(Range block, const PricingJob& job) const override;

 private:
  // What BestPartners found for one side.
  struct Found {
    int wanted = 0;
    std::vector<double> least_slacks;
    std::vector<Candidate> candidates;

    void offer(Range nodes, Shortlists& lists) const;
  };

  [[nodiscard]] std::vector<double> run_transform(const Pass& pass,
                                                  Context& context) const override;
  [[nodiscard]] Listed run_listing(const Pass& pass, Context& context) const override;
  void run_pricing(const Pass& pass, Context& context) const override;
  [[nodiscard]] std::vector<double> entries_at(std::vector<Pair> pairs) const override;
  [[nodiscard]] std::unique_ptr<CostSource> subset(std::span<const Node> rows,
                                                   std::span<const Node> columns,
                                                   std::vector<double> offsets) const override;

  void upload_potentials(const Pass& pass) const;
  Found search(Side side, const Pass& pass, int wanted, Context& context) const;
  [[nodiscard]] Slacks<T> slacks(Side side, Index first, Entries<T> panel) const;

  std::unique_ptr<Panels<T>> panels_;
  device::Stream* stream_;
  device::Array<double> device_offsets_, u_, v_;
  mutable std::mutex gathering_;
  mutable Found for_rows_, for_columns_;  // Of the current pricing pass.
};

}  // namespace longgrain::ot::cuda
