#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "base/aligned_vector.hpp"
#include "ot/entropic/kernel_form.hpp"

namespace longgrain::ot::entropic {

// Stores no entries, and forms them again in every sweep. A band of a few rows is formed in tiles
// that fit the nearest cache, and is kept until the rows' weights are known, so an entry takes one
// cost and one exponential for both products. Tiles with nothing above the floor are skipped,
// which is most of them at small eps if near points have near numbers.
class StreamedKernel final : public KernelStore::Form {
 public:
  explicit StreamedKernel(RowPasses& passes);

  // `narrow` allows float32 entries.
  void clear(const Absorption& from, double floor, bool narrow);

  double store(const RowPasses::Row& row, const Absorption& from) override;
  void sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) override;
  void for_each_row(const RowVisit& visit) override;
  [[nodiscard]] double floor() const override { return floor_; }

 private:
  static constexpr Index kMostTiles = 512;  // In a band.

  // K_ij = exp((high_i + high_j - C_ij + shift_j - peak_i) / eps) * scale_i * inverse_unit_j
  struct RowTerms {
    double high = 0;
    double peak = 0;
    double scale = 0;
    double merged = 0;  // All three, as one term of the exponent.
    std::bitset<kMostTiles> tiles;
  };

  struct alignas(128) Band {
    Range rows;
    std::vector<Range> tiles;  // The columns of each that is needed.
    AlignedVector<double> costs;
    AlignedVector<float> floats;
    AlignedVector<double> doubles;
    std::vector<double> products;
    std::vector<double> dots;
  };

  [[nodiscard]] bool floats_suffice() const;
  void choose_tiles(Index number, Band& band) const;
  void form_row(Index i, Range columns, const double* cost, float* entries) const;
  void form_row(Index i, Range columns, const double* cost, double* entries) const;
  template <class T>
  void form_tile(Band& band, Range columns, T* entries) const;
  template <class T>
  void sweep_band(Band& band, AlignedVector<T>& entries, const MatrixKernels<T>& kernels,
                  const double* x, const RowRule& rule, double* sums) const;
  template <class T>
  bool visit_band(Band& band, AlignedVector<T>& entries, const RowVisit& visit) const;

  RowPasses* passes_;
  Index height_;
  Index width_;
  double floor_ = 0;
  double eps_ = 0;
  bool narrow_ = false;
  std::vector<RowTerms> rows_;
  std::vector<double> high_;
  std::vector<double> shift_;
  std::vector<double> inverse_unit_;
  AlignedVector<double> merged_;
  std::vector<Band> bands_;  // One for each part.
  ColumnSums sums_;
};

}  // namespace longgrain::ot::entropic
