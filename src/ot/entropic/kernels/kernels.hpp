// The inner loops of the entropic solver. Each works on a row, or a few, that the next one finds in
// cache, so a chain of them reads memory once. Plain structs and raw pointers only: see vec.hpp.
#pragma once

#include <cstdint>

namespace longgrain {

enum class Isa : std::uint8_t;

namespace ot::entropic {

constexpr double kLeastExponent = -700;  // Keeps exponentials clear of the slow subnormals.

// entry_j = values_j * scale * factors_j, or 0 if that is not above `floor`.
struct ScaledRow {
  const double* values;
  double scale;
  const double* factors;
  double floor;
};

constexpr double kLeastFloat = 0x1p-120;  // Clear of float32's subnormals.

// entry_j = exp((column_terms_j - cost_j + row_term) * inverse_eps), which must be under 2^127.
struct GibbsRow {
  const double* cost;
  double row_term;
  const double* column_terms;
  double inverse_eps;
};

// A row of the plan, x_j = p q_j exp(z_j), with z_j = (exponents_j + lift) * inverse_eps.
struct PlanRow {
  const double* exponents;
  double lift;
  double inverse_eps;
  double p;
  double log_p;
  const double* q;
  const double* log_q;
  const double* cost;
  double offset;
};

struct RowTotals {
  double mass;     // sum_j x_j
  double cost;     // sum_j x_j (cost_j - offset)
  double entropy;  // sum_j x_j z_j - x_j + p q_j, with no cancellation where z is small
};

enum class Slope : std::uint8_t { kDifference, kSign, kLargest };

constexpr int kPullRows = 4;

// One coordinate of kPullRows rows. Each weights_rj * slope(x_r - y_j) is added to both sums.
struct PullTile {
  double* weights;
  const double* distances;
  std::int64_t stride;  // Between the rows of those two.
  const double* x;
  const double* y;
  double* row_sums;
  double* column_sums;
};

using Pull = void (*)(const PullTile& tile, std::int64_t columns);

// For `count` consecutive rows of a matrix that is stored as T. The arithmetic is float64.
template <class T>
struct MatrixKernels {
  void (*store)(const ScaledRow& row, T* entries, std::int64_t columns);
  // dots = K x
  void (*multiply)(const T* rows, std::int64_t count, const double* x, double* dots,
                   std::int64_t columns);
  // sums += K' weights
  void (*accumulate)(const T* rows, std::int64_t count, const double* weights, double* sums,
                     std::int64_t columns);
};

struct Kernels {
  // out_j = u + v_j - cost_j + shift_j, in which the first three cancel without error. Returns the
  // largest.
  double (*exponents)(const double* cost, double u, const double* v, const double* shift,
                      double* out, std::int64_t columns);
  // values_j = exp((values_j - peak) * inverse_eps), or 0 where that exponent is not above
  // `cutoff`, which must be at least kLeastExponent. Returns the sum.
  double (*exponentiate)(double* values, double peak, double inverse_eps, double cutoff,
                         std::int64_t columns);
  // peaks_j = max(peaks_j, values_j + lift)
  void (*raise_peaks)(const double* values, double lift, double* peaks, std::int64_t columns);
  // Moves the values above `floor` to the front, lists where they were, and returns their number.
  std::int64_t (*select)(double* values, double floor, std::int32_t* places, std::int64_t columns);
  RowTotals (*measure)(const PlanRow& row, std::int64_t columns);
  // To about an ulp, with 0 for the entries under kLeastFloat.
  void (*gibbs_floats)(const GibbsRow& row, float* entries, std::int64_t columns);

  Pull pull_by_difference;
  Pull pull_by_sign;
  // By the sign, where the difference is as large as the distance. Those weights then become 0.
  Pull pull_by_largest;

  MatrixKernels<float> floats;
  MatrixKernels<double> doubles;
};

Kernels kernels_for(Isa isa);

}  // namespace ot::entropic
}  // namespace longgrain

#define LONGGRAIN_DECLARE_ENTROPIC_KERNELS(isa) \
  namespace longgrain::isa {                    \
  ot::entropic::Kernels entropic_kernels();     \
  }

LONGGRAIN_DECLARE_ENTROPIC_KERNELS(reference)
LONGGRAIN_DECLARE_ENTROPIC_KERNELS(baseline)
LONGGRAIN_DECLARE_ENTROPIC_KERNELS(avx2)
LONGGRAIN_DECLARE_ENTROPIC_KERNELS(avx512)
