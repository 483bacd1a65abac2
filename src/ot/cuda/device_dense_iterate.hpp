#pragma once

#include <memory>
#include <vector>

#include "ot/cuda/dense_tables.hpp"
#include "ot/drot/dense_iterate.hpp"

namespace longgrain::ot::cuda {

// Dense DROT with any of the built-in penalties, or none. Nothing crosses to the host during a run
// of steps, and only vectors do for a reading.
template <class T>
class DeviceDenseIterate final : public DenseIterate {
 public:
  // The problem's costs are `cost`, or `cost` with a border.
  DeviceDenseIterate(const DeviceCost<T>& cost, const Problem& problem, const Penalty& penalty,
                     Context& context);

  void start(const Potentials& potentials, const std::vector<Arc>& plan, double rho) override;
  void advance(Index steps) override;
  void set_rho(double rho) override;
  [[nodiscard]] Potentials potentials() const override;
  [[nodiscard]] std::vector<Arc> support(Index most) const override {
    return tables_.support(most);
  }
  [[nodiscard]] std::optional<Reading> read() override;
  [[nodiscard]] Index entries_between_polls() const override { return Index{1} << 32; }

 private:
  struct Duals {
    device::Array<double> changes, residuals, masses;
    device::Array<T> sums;
  };

  [[nodiscard]] DenseState<T> state() const;
  [[nodiscard]] std::vector<double> in_order(std::span<const double> of_rows) const;
  void describe_steps();

  Problem problem_;
  const Penalty* penalty_;
  device::Stream* stream_;
  DenseTables<T> tables_;
  Potentials origin_;
  Duals rows_, columns_;
  device::Array<double> rho_, totals_;
  device::Array<double> excess_;  // sum(r), before an even step and before an odd one
  device::Array<std::uint32_t> live_;
  device::Array<Strand> strands_;
  Index strand_tiles_;  // Across.
  device::Array<T> sketch_;
  std::vector<device::Launch> launches_;  // Two for an even step, then two for an odd one.
  std::unique_ptr<device::Graph> graph_;
  bool odd_ = false;
};

}  // namespace longgrain::ot::cuda
