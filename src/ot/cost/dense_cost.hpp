#pragma once

#include <memory>
#include <vector>

#include "base/buffer.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/cost/cost_source.hpp"
#include "ot/kernels/kernels.hpp"

namespace longgrain::ot {

// A matrix in memory whose rows are contiguous.
template <class T>
class DenseCost final : public CostSource {
 public:
  // `storage` is for a matrix that this should own.
  DenseCost(MatrixView<T> matrix, std::vector<double> row_offsets, Isa isa, Buffer<T> storage = {});

  [[nodiscard]] MatrixView<T> matrix() const { return matrix_; }
  [[nodiscard]] CostRow<T> row(Index i, double u) const { return {&matrix_(i, 0), offsets_[i], u}; }
  [[nodiscard]] Index rows() const override { return matrix_.rows; }
  [[nodiscard]] Index columns() const override { return matrix_.columns; }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }

  void price(Range block, const PricingJob& job) const override;
  void list_below(Index i, double u, std::span<const double> v, PairList& pairs) const override;
  void gather(std::span<Arc> arcs) const override;
  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override;
  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override;
  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override;

  // A copy of the entries in these rows and columns.
  [[nodiscard]] std::unique_ptr<DenseCost> subset(std::span<const Node> kept_rows,
                                                  std::span<const Node> kept_columns,
                                                  Context& context) const;

 private:
  MatrixView<T> matrix_;
  std::vector<double> offsets_;
  Kernels<T> kernels_;
  Buffer<T> storage_;
};

}  // namespace longgrain::ot
