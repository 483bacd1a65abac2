#include "base/vec_exp.hpp"
#include "ot/entropic/kernels/kernels.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using namespace ot::entropic;
using std::int64_t;
using Doubles = Vec<double>;
constexpr int kWidth = kLanes<double>;
constexpr int kPrefetchAhead = 512;  // A page, since the hardware stops at the end of each.

// A vector's worth of columns. The last of a row may be short, and is padded as it is read.
template <bool Whole>
struct Columns {
  int64_t first;
  int64_t count;

  [[nodiscard]] Doubles read(const double* row, double padding = 0) const {
    if constexpr (Whole) return load(row + first);
    Doubles vector = splat(padding);
    for (int lane = 0; lane < count; ++lane) vector[lane] = row[first + lane];
    return vector;
  }

  template <class T>
  void write(T* row, Doubles vector) const {
    using Narrow = typename VectorOf<T, kWidth * sizeof(T)>::Type;
    const Narrow narrow = __builtin_convertvector(vector, Narrow);
    if constexpr (Whole) {
      __builtin_memcpy(row + first, &narrow, sizeof(narrow));
    } else {
      for (int lane = 0; lane < count; ++lane) row[first + lane] = narrow[lane];
    }
  }
};

template <class Visit>
[[gnu::flatten]] inline void for_each_vector(int64_t columns, Visit visit) {
  int64_t j = 0;
  for (; j + kWidth <= columns; j += kWidth) visit(Columns<true>{j, kWidth});
  if (j < columns) visit(Columns<false>{j, columns - j});
}

double exponents(const double* cost, double u, const double* v, const double* shift, double* out,
                 int64_t columns) {
  Doubles peak = splat(-kInfinity);
  for_each_vector(columns, [&](auto at) {
    __builtin_prefetch(cost + at.first + kPrefetchAhead);
    const Doubles column = at.read(v);
    const Doubles sum = u + column;
    const Doubles share = sum - u;
    const Doubles lost = (u - (sum - share)) + (column - share);
    const Doubles exponent = ((sum - at.read(cost, kInfinity)) + lost) + at.read(shift);
    at.write(out, exponent);
    peak = max(peak, exponent);
  });
  return -min_of_lanes<double>(-peak);
}

// At small eps nearly every vector is under the cutoff, and costs only a comparison.
double exponentiate(double* values, double peak, double inverse_eps, double cutoff,
                    int64_t columns) {
  const Doubles least = splat(cutoff);
  Doubles sum{};
  Doubles lost{};  // Kahan's correction: the plan's marginals are no better than this sum.
  for_each_vector(columns, [&](auto at) {
    const Doubles exponent = (at.read(values, -kInfinity) - peak) * inverse_eps;
    Doubles power{};
    if (less_bits(least, exponent) != 0) {
      power = exponent > least ? exp(max(least, exponent)) : power;
      const Doubles term = power + lost;
      const Doubles next = sum + term;
      lost = term - (next - sum);
      sum = next;
    }
    at.write(values, power);
  });
  return sum_of_lanes<double>(sum);
}

void raise_peaks(const double* values, double lift, double* peaks, int64_t columns) {
  for_each_vector(columns,
                  [&](auto at) { at.write(peaks, max(at.read(peaks), at.read(values) + lift)); });
}

// One mask for 64 columns, so that the branch on it is mispredicted once for all of them.
int64_t select(double* values, double floor, std::int32_t* places, int64_t columns) {
  int64_t count = 0;
  for (int64_t first = 0; first < columns; first += 64) {
    std::uint64_t kept = 0;
    for_each_vector(min<int64_t>(64, columns - first), [&](auto at) {
      kept |= less_bits(splat(floor), at.read(values + first, -kInfinity)) << at.first;
    });
    for (; kept != 0; kept &= kept - 1) {
      const int64_t j = first + __builtin_ctzll(kept);
      places[count] = static_cast<std::int32_t>(j);
      values[count++] = values[j];
    }
  }
  return count;
}

RowTotals measure(const PlanRow& row, int64_t columns) {
  // z e^z - e^z + 1 = z^2 sum_k z^k (k + 1) / (k + 2)!, to rounding for |z| < 1/4.
  constexpr double kSeries[] = {1.0 / 2,      1.0 / 3,       1.0 / 8,        1.0 / 30,
                                1.0 / 144,    1.0 / 840,     1.0 / 5760,     1.0 / 45360,
                                1.0 / 403200, 1.0 / 3991680, 1.0 / 43545600, 1.0 / 518918400};
  const Doubles least = splat(kLeastExponent);
  Doubles mass{};
  Doubles lost{};
  Doubles cost{};
  Doubles entropy{};
  for_each_vector(columns, [&](auto at) {
    const Doubles z = (at.read(row.exponents, -kInfinity) + row.lift) * row.inverse_eps;
    const Doubles exponent = z + (row.log_p + at.read(row.log_q));
    const Doubles product = row.p * at.read(row.q);
    if (less_bits(least, exponent) == 0) {
      entropy += product;
      return;
    }
    const auto alive = exponent > least;
    const Doubles x = alive ? exp(max(least, exponent)) : Doubles{};
    const Doubles next = mass + (x + lost);
    lost = (x + lost) - (next - mass);
    mass = next;
    cost += alive ? x * (at.read(row.cost) - row.offset) : Doubles{};
    const Doubles term =
        z * z < 0.0625 ? product * z * z * polynomial(z, kSeries) : (x * (z - 1)) + product;
    entropy += alive ? term : product;
  });
  return {sum_of_lanes<double>(mass), sum_of_lanes<double>(cost), sum_of_lanes<double>(entropy)};
}

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;

Floats float_multiply_add(Floats left, Floats right, Floats addend) {
#if defined(__AVX512F__) && LONGGRAIN_VECTOR_BYTES == 64
  return _mm512_fmadd_ps(left, right, addend);
#elif defined(__FMA__) && LONGGRAIN_VECTOR_BYTES == 32
  return _mm256_fmadd_ps(left, right, addend);
#else
  return (left * right) + addend;
#endif
}

// The low half of each lane's bits.
Ints low_words(Doubles first, Doubles second) {
#if defined(__AVX2__) && LONGGRAIN_VECTOR_BYTES == 32
  // g++ 12 moves the lanes of the generic form one by one.
  const __m256 mixed = _mm256_shuffle_ps(_mm256_castpd_ps(first), _mm256_castpd_ps(second), 0x88);
  return __builtin_bit_cast(Ints, _mm256_permute4x64_pd(_mm256_castps_pd(mixed), 0xd8));
#else
  using Half = VectorOf<std::int32_t, kVectorBytes / 2>::Type;
  const Half halves[] = {__builtin_convertvector(__builtin_bit_cast(Vec<int64_t>, first), Half),
                         __builtin_convertvector(__builtin_bit_cast(Vec<int64_t>, second), Half)};
  return __builtin_bit_cast(Ints, halves);
#endif
}

// An exponent of 20 would lose five bits as a float32. So it leaves float64 as a fixed-point
// logarithm to base 2, whose 23 bits of fraction line up with a float32's.
constexpr std::int32_t kFixedOne = 1 << 23;
constexpr double kFixedStep = 0x1.62e42fefa39efp-24;  // log(2) / kFixedOne

Floats fixed_power(Ints fixed) {
  constexpr std::int32_t kLeast = -120 * kFixedOne;
  const Ints whole = (fixed + (kFixedOne / 2)) & -kFixedOne;
  const Floats rest = __builtin_convertvector(fixed - whole, Floats) * float{kFixedStep};
  // Taylor's terms in pairs, which shortens the chain.
  const auto pair = [&](float even, float odd) {
    return float_multiply_add(rest, splat(odd), splat(even));
  };
  const Floats square = rest * rest;
  Floats tail = float_multiply_add(square, pair(1.F / 720, 1.F / 5040), pair(1.F / 24, 1.F / 120));
  tail = float_multiply_add(square, tail, pair(1.F / 2, 1.F / 6));
  const Floats mantissa = 1 + float_multiply_add(square, tail, rest);
  return __builtin_bit_cast(Floats,
                            (__builtin_bit_cast(Ints, mantissa) + whole) & (fixed >= kLeast));
}

void gibbs_floats(const GibbsRow& shared, float* entries, int64_t columns) {
  constexpr double kRounder = 0x1.8p52;  // Adding this leaves the nearest integer in the low bits.
  constexpr int64_t kStride = kLanes<float>;
  const GibbsRow row = shared;  // A copy, which the stores below cannot alias.
  const Doubles scale = splat(row.inverse_eps * (1 / kFixedStep));
  const Doubles least = (-124.0 * kFixedOne) / scale;
  const auto logarithm = [&](auto at) {
    const Doubles exponent =
        (at.read(row.column_terms, -kInfinity) - at.read(row.cost)) + row.row_term;
    return multiply_add(max(least, exponent), scale, splat(kRounder));
  };
  // Two loops, because the CPU cannot look far enough ahead to overlap the steps of one long one.
  const int64_t whole = columns - (columns % kStride);
  for (int64_t j = 0; j < whole; j += kStride) {
    const Ints fixed = low_words(logarithm(Columns<true>{j, kWidth}),
                                 logarithm(Columns<true>{j + kWidth, kWidth}));
    store(entries + j, __builtin_bit_cast(Floats, fixed));
  }
#pragma GCC unroll 2
  for (int64_t j = 0; j < whole; j += kStride) {
    store(entries + j, fixed_power(__builtin_bit_cast(Ints, load(entries + j))));
  }
  if (const int64_t left = columns - whole; left > 0) {
    const Floats last =
        fixed_power(low_words(logarithm(Columns<false>{whole, min<int64_t>(left, kWidth)}),
                              logarithm(Columns<false>{whole + kWidth, left - kWidth})));
    __builtin_memcpy(entries + whole, &last, left * sizeof(float));
  }
}

Doubles sign_of(Doubles values) {
  return (values > 0 ? splat(1.0) : Doubles{}) - (values < 0 ? splat(1.0) : Doubles{});
}

template <Slope Kind>
void pull(const PullTile& shared, int64_t columns) {
  const PullTile tile = shared;  // A copy, which the stores below cannot alias.
  Doubles x[kPullRows];
  Doubles totals[kPullRows]{};
  for (int r = 0; r < kPullRows; ++r) x[r] = splat(tile.x[r]);
  for_each_vector(columns, [&](auto at) {
    const Doubles y = at.read(tile.y);
    Doubles sum = at.read(tile.column_sums);
#pragma GCC unroll 4
    for (int r = 0; r < kPullRows; ++r) {
      double* weights = tile.weights + (r * tile.stride);
      const Doubles weight = at.read(weights);
      const Doubles difference = x[r] - y;
      Doubles slope = Kind == Slope::kDifference ? difference : sign_of(difference);
      if constexpr (Kind == Slope::kLargest) {
        slope =
            slope * difference < at.read(tile.distances + (r * tile.stride)) ? Doubles{} : slope;
        at.write(weights, slope == 0 ? weight : Doubles{});
      }
      totals[r] = multiply_add(slope, weight, totals[r]);
      sum = multiply_add(slope, weight, sum);
    }
    at.write(tile.column_sums, sum);
  });
#pragma GCC unroll 4
  for (int r = 0; r < kPullRows; ++r) tile.row_sums[r] += sum_of_lanes<double>(totals[r]);
}

template <class T>
void store_row(const ScaledRow& shared, T* entries, int64_t columns) {
  const ScaledRow row = shared;  // A copy, which the stores below cannot alias.
  for_each_vector(columns, [&](auto at) {
    const Doubles entry = at.read(row.values) * row.scale * at.read(row.factors);
    at.write(entries, entry > row.floor ? entry : Doubles{});
  });
}

// Several rows at once, so that the vector crosses the cache once for all of them.
constexpr int kRowsAtOnce = 8;

template <class T, int Rows = kRowsAtOnce>
void multiply(const T* rows, int64_t count, const double* x, double* dots, int64_t columns) {
  for (; count >= Rows; count -= Rows, rows += Rows * columns, dots += Rows) {
    Doubles sums[Rows]{};
    int64_t j = 0;
    for (; j + kWidth <= columns; j += kWidth) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        sums[r] = multiply_add(load_as_double(rows + (r * columns) + j), load(x + j), sums[r]);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) dots[r] = sum_of_lanes<double>(sums[r]);
    for (; j < columns; ++j) {
      for (int r = 0; r < Rows; ++r) dots[r] += rows[(r * columns) + j] * x[j];
    }
  }
  if constexpr (Rows > 1) multiply<T, Rows / 2>(rows, count, x, dots, columns);
}

template <class T, int Rows = kRowsAtOnce>
void accumulate(const T* rows, int64_t count, const double* weights, double* sums,
                int64_t columns) {
  for (; count >= Rows; count -= Rows, rows += Rows * columns, weights += Rows) {
    Doubles weight[Rows];
    for (int r = 0; r < Rows; ++r) weight[r] = splat(weights[r]);
    int64_t j = 0;
    for (; j + kWidth <= columns; j += kWidth) {
      Doubles sum = load(sums + j);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        sum = multiply_add(load_as_double(rows + (r * columns) + j), weight[r], sum);
      }
      store(sums + j, sum);
    }
    for (; j < columns; ++j) {
      for (int r = 0; r < Rows; ++r) sums[j] += rows[(r * columns) + j] * weights[r];
    }
  }
  if constexpr (Rows > 1) accumulate<T, Rows / 2>(rows, count, weights, sums, columns);
}

}  // namespace

ot::entropic::Kernels entropic_kernels() {  // NOLINT(misc-use-internal-linkage)
  return {exponents,
          exponentiate,
          raise_peaks,
          select,
          measure,
          gibbs_floats,
          pull<Slope::kDifference>,
          pull<Slope::kSign>,
          pull<Slope::kLargest>,
          {store_row<float>, multiply<float>, accumulate<float>},
          {store_row<double>, multiply<double>, accumulate<double>}};
}

}  // namespace longgrain::LONGGRAIN_ISA
