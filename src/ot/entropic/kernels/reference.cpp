#include <algorithm>
#include <cmath>

#include "base/summation.hpp"
#include "ot/entropic/kernels/kernels.hpp"
#include "ot/types.hpp"

namespace longgrain::reference {
namespace {

using namespace ot::entropic;

double exponents(const double* cost, double u, const double* v, const double* shift, double* out,
                 Index columns) {
  for (Index j = 0; j < columns; ++j) {
    double lost = 0;
    const double sum = two_sum(u, v[j], lost);
    out[j] = ((sum - cost[j]) + lost) + shift[j];
  }
  return *std::max_element(out, out + columns);
}

double exponentiate(double* values, double peak, double inverse_eps, double cutoff, Index columns) {
  AccurateSum sum;
  for (Index j = 0; j < columns; ++j) {
    const double exponent = (values[j] - peak) * inverse_eps;
    values[j] = exponent > cutoff ? std::exp(exponent) : 0;
    sum.add(values[j]);
  }
  return sum.value();
}

void raise_peaks(const double* values, double lift, double* peaks, Index columns) {
  for (Index j = 0; j < columns; ++j) peaks[j] = std::max(peaks[j], values[j] + lift);
}

Index select(double* values, double floor, std::int32_t* places, Index columns) {
  Index count = 0;
  for (std::int32_t j = 0; j < columns; ++j) {
    if (values[j] <= floor) continue;
    places[count] = j;
    values[count++] = values[j];
  }
  return count;
}

RowTotals measure(const PlanRow& row, Index columns) {
  RowTotals totals{};
  for (Index j = 0; j < columns; ++j) {
    const double z = (row.exponents[j] + row.lift) * row.inverse_eps;
    const double exponent = z + (row.log_p + row.log_q[j]);
    const double product = row.p * row.q[j];
    if (exponent > kLeastExponent) {
      const double x = std::exp(exponent);
      totals.mass += x;
      totals.cost += x * (row.cost[j] - row.offset);
      totals.entropy +=
          std::abs(z) < 1 ? product * ((z * std::exp(z)) - std::expm1(z)) : (x * (z - 1)) + product;
    } else {
      totals.entropy += product;
    }
  }
  return totals;
}

void gibbs_floats(const GibbsRow& row, float* entries, Index columns) {
  for (Index j = 0; j < columns; ++j) {
    const double entry =
        std::exp(((row.column_terms[j] - row.cost[j]) + row.row_term) * row.inverse_eps);
    entries[j] = static_cast<float>(entry < kLeastFloat ? 0 : entry);
  }
}

template <Slope Kind>
void pull(const PullTile& tile, Index columns) {
  for (Index r = 0; r < kPullRows; ++r) {
    for (Index j = 0; j < columns; ++j) {
      const Index at = (r * tile.stride) + j;
      const double difference = tile.x[r] - tile.y[j];
      if (difference == 0) continue;
      if (Kind == Slope::kLargest && std::abs(difference) < tile.distances[at]) continue;
      const double slope = Kind == Slope::kDifference ? difference : std::copysign(1.0, difference);
      tile.row_sums[r] += tile.weights[at] * slope;
      tile.column_sums[j] += tile.weights[at] * slope;
      if (Kind == Slope::kLargest) tile.weights[at] = 0;
    }
  }
}

template <class T>
void store(const ScaledRow& row, T* entries, Index columns) {
  for (Index j = 0; j < columns; ++j) {
    const double entry = row.values[j] * row.scale * row.factors[j];
    entries[j] = static_cast<T>(entry > row.floor ? entry : 0);
  }
}

template <class T>
void multiply(const T* rows, Index count, const double* x, double* dots, Index columns) {
  for (Index i = 0; i < count; ++i) {
    dots[i] = 0;
    for (Index j = 0; j < columns; ++j) dots[i] += rows[(i * columns) + j] * x[j];
  }
}

template <class T>
void accumulate(const T* rows, Index count, const double* weights, double* sums, Index columns) {
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < columns; ++j) sums[j] += rows[(i * columns) + j] * weights[i];
  }
}

}  // namespace

ot::entropic::Kernels entropic_kernels() {
  return {exponents,
          exponentiate,
          raise_peaks,
          select,
          measure,
          gibbs_floats,
          pull<Slope::kDifference>,
          pull<Slope::kSign>,
          pull<Slope::kLargest>,
          {store<float>, multiply<float>, accumulate<float>},
          {store<double>, multiply<double>, accumulate<double>}};
}

}  // namespace longgrain::reference
