#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ot/entropic/dual.hpp"

namespace longgrain::ot::entropic {

// The plan with the potentials absorbed: X_ij = (marginal_i) K_ij (unit_j), where K unit = 1. An
// entry is 1 if its pair is as likely as by chance, so one threshold suits every row and column.
// The iteration sees K only through this interface.
class GibbsKernel {
 public:
  // Replaces the products (K x)_i of a block of rows by the rows' weights. Called on many threads.
  using RowRule = std::function<void(Range block, double* products)>;
  using RowVisit = std::function<bool(Index i, std::span<const Node>, std::span<const double>)>;

  GibbsKernel() = default;
  GibbsKernel(const GibbsKernel&) = delete;
  GibbsKernel(GibbsKernel&&) = delete;
  GibbsKernel& operator=(const GibbsKernel&) = delete;
  GibbsKernel& operator=(GibbsKernel&&) = delete;
  virtual ~GibbsKernel() = default;

  // sums = K' rule(K x), from one read of K.
  virtual void sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) = 0;

  // Shows each row's entries that are not 0, on the calling thread, until `visit` returns false.
  virtual void for_each_row(const RowVisit& visit) = 0;

  // Entries under this were dropped.
  [[nodiscard]] virtual double floor() const = 0;
};

// Builds kernels in the cheapest form that is accurate enough and that fits the costs' budget, and
// reuses their memory.
class KernelStore {
 public:
  class Form;

  explicit KernelStore(RowPasses& passes);
  KernelStore(const KernelStore&) = delete;
  KernelStore(KernelStore&&) = delete;
  KernelStore& operator=(const KernelStore&) = delete;
  KernelStore& operator=(KernelStore&&) = delete;
  ~KernelStore();

  // Settles the rows in the same pass. `accuracy` is the marginal error that is aimed at. The
  // kernel is valid until the next call.
  GibbsKernel& absorb(Dual& dual, std::span<const double> unit, double accuracy);

  // An estimate of the entries that matter in the latest kernel, for each row and column.
  [[nodiscard]] double entries_per_node() const { return entries_per_node_; }

 private:
  template <class Kind>
  Kind& in_form();

  RowPasses* passes_;
  std::unique_ptr<Form> kernel_;
  double entries_per_node_ = kInfinity;
};

}  // namespace longgrain::ot::entropic
