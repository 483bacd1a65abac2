#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/cuda/kernels/pricing.hpp"
#include "ot/cuda/panels.hpp"

namespace longgrain::ot::cuda {

// Costs that only a device reads. It makes each whole pass in `run_ahead`, and the calls for blocks
// hand out what came back: a few numbers for each node, and never the matrix.
template <class T>
class DeviceCost final : public CostSource {
 public:
  DeviceCost(std::unique_ptr<Panels<T>> panels, std::vector<double> row_offsets,
             device::Stream& stream);

  [[nodiscard]] const Panels<T>& panels() const { return *panels_; }
  [[nodiscard]] Pointer<const double> device_offsets() const { return device_offsets_.data(); }

  [[nodiscard]] Index rows() const override { return panels_->rows(); }
  [[nodiscard]] Index columns() const override { return panels_->columns(); }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }
  [[nodiscard]] device::Stream* stream() const override { return stream_; }

  void run_ahead(const Pass& pass, Context& context) const override;
  void price(Range block, const PricingJob& job) const override;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override;

 private:
  // What BestPartners found for one side.
  struct Found {
    int wanted = 0;
    std::vector<double> least_slacks;
    std::vector<Candidate> candidates;

    void offer(Range nodes, Shortlists& lists) const;
  };

  struct Listed {
    std::vector<Index> starts;
    PairList pairs;
  };

  Found search(Side side, const Pass& pass, int wanted, Context& context) const;
  Listed list(Context& context) const;
  [[nodiscard]] Slacks<T> slacks(Side side, Index first, Entries<T> panel) const;

  // The entries as they are stored, with no offset taken out.
  [[nodiscard]] std::vector<double> entries_at(std::span<const Pair> pairs) const;
  [[nodiscard]] std::vector<double> entries_at(std::span<const Node> rows,
                                               std::span<const Node> columns) const;

  std::unique_ptr<Panels<T>> panels_;
  std::vector<double> offsets_;
  device::Stream* stream_;
  device::Array<double> device_offsets_, u_, v_;
  mutable std::mutex gathering_;
  mutable Found rows_, columns_;  // Of the current pass.
  mutable Listed listed_;
};

}  // namespace longgrain::ot::cuda
