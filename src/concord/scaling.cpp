#include "concord/scaling.hpp"

#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace longgrain::concord {
namespace {

// Takes one column's values, and then takes them again. The squares are of deviations divided by
// the range, so they neither cancel nor overflow.
class Moments {
 public:
  void locate(double value, double count) {
    if (count_ == 0) origin_ = least_ = most_ = value;
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
    sum_ += (value - origin_) * count;
    count_ += count;
  }
  void settle() {
    mean_ = origin_ + (sum_ / count_);
    // Values that differ only by the rounding of a few operations are one value.
    const double noise = 4 * std::numeric_limits<double>::epsilon() * std::abs(origin_);
    inverse_range_ = most_ - least_ > noise ? 1 / (most_ - least_) : 0;
  }
  void spread(double value, double count) {
    const double offset = (value - mean_) * inverse_range_;
    squares_ += offset * offset * count;
  }
  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double deviation() const { return std::sqrt(squares_ / count_) * (most_ - least_); }

 private:
  double origin_ = 0, least_ = 0, most_ = 0, sum_ = 0, count_ = 0;
  double mean_ = 0, inverse_range_ = 0, squares_ = 0;
};

template <void (Moments::*Take)(double, double)>
void take_dense(Context& context, const Table& table, std::vector<Moments>& moments) {
  constexpr Index kSamples = 64;
  constexpr Index kVariables = 512;
  constexpr Index kEntriesInWave = Index{1} << 24;
  const Index n = table.samples();
  const Index wave = std::max(kSamples, kEntriesInWave / table.variables());
  const int parts = context.parts_for_pass(table.variables(), n);
  for (Index first = 0; first < n; first += wave) {
    const Index end = std::min(n, first + wave);
    context.sweep(parts, table.variables(), end - first, [&](int, Range share) {
      std::vector<double> tile(kSamples * std::min(kVariables, share.size()));
      for (Index left = share.begin; left < share.end; left += kVariables) {
        const Range variables{left, std::min(share.end, left + kVariables)};
        for (Index top = first; top < end; top += kSamples) {
          const Range samples{top, std::min(end, top + kSamples)};
          table.copy(samples, variables, tile.data(), kSamples);
          for (Index v = 0; v < variables.size(); ++v) {
            Moments own = moments[left + v];
            for (Index s = 0; s < samples.size(); ++s) (own.*Take)(tile[(v * kSamples) + s], 1);
            moments[left + v] = own;
          }
        }
      }
    });
  }
}

std::vector<Moments> moments_of(Context& context, const Table& table) {
  std::vector<Moments> moments(table.variables());
  if (!table.is_sparse()) {
    take_dense<&Moments::locate>(context, table, moments);
    for (Moments& column : moments) column.settle();
    take_dense<&Moments::spread>(context, table, moments);
    return moments;
  }
  const Buckets<Entry> columns = table.by_variable();
  for (Index variable = 0; variable < table.variables(); ++variable) {
    Moments& column = moments[variable];
    const auto zeros = static_cast<double>(table.samples() - std::ssize(columns[variable]));
    if (zeros > 0) column.locate(0, zeros);
    for (const Entry& entry : columns[variable]) column.locate(entry.value, 1);
    column.settle();
    column.spread(0, zeros);
    for (const Entry& entry : columns[variable]) column.spread(entry.value, 1);
  }
  return moments;
}

void check_pair(const Table& table, Index i, Index j, double bound) {
  constexpr double kRounding = 1e-5;  // Allows for single precision.
  const MatrixView<double>& s = table.covariance()->matrix;
  if (std::abs(s(i, j) - s(j, i)) > kRounding * bound) {
    reject("X[", i, ", ", j, "] is ", s(i, j), " and X[", j, ", ", i, "] is ", s(j, i),
           ", but a covariance matrix must be symmetric");
  }
  if (std::abs(s(i, j)) > (1 + kRounding) * bound) {
    reject("the covariance of columns ", table.name(i), " and ", table.name(j), " is ", s(i, j),
           ", but their variances allow at most ", bound, ": X is not positive semidefinite");
  }
}

std::vector<double> deviations_in_covariance(Context& context, const Table& table) {
  constexpr Index kBand = 32;
  const Index p = table.variables();
  std::vector<double> deviations(p);
  for (Index i = 0; i < p; ++i) {
    const double variance = table.covariance()->matrix(i, i);
    if (variance < 0) {
      reject("the variance of column ", table.name(i), " is ", variance, ", but must be positive");
    }
    deviations[i] = std::sqrt(variance);
  }
  for (Index first = 0; first < p; first += kBand) {
    context.monitor.poll();
    for (Index j = first; j < p; ++j) {
      for (Index i = first; i < std::min(j, first + kBand); ++i) {
        // Beside a variance of 0 there may be rounding's dust, which is never read.
        const double bound = deviations[i] * deviations[j];
        if (bound > 0) check_pair(table, i, j, bound);
      }
    }
  }
  return deviations;
}

[[noreturn]] void reject_constant(const Table& table, const std::vector<Index>& constant) {
  constexpr Index kMostNamed = 8;
  const Index count = std::ssize(constant);
  std::string names = table.name(constant[0]);
  for (Index k = 1; k < std::min(count, kMostNamed); ++k) names += ", " + table.name(constant[k]);
  if (count > kMostNamed) names += concat(" and ", count - kMostNamed, " more");
  reject(count > 1 ? "columns " : "column ", names, count > 1 ? " are" : " is",
         " constant, which leaves the objective unbounded; drop ", count > 1 ? "them" : "it",
         ", or pass constant=\"isolate\"");
}

}  // namespace

Scaling measure(Context& context, const Table& table, bool standardize, bool isolate_constant) {
  const Index p = table.variables();
  const auto n = static_cast<double>(table.samples());
  Scaling scaling{{std::vector<double>(p), std::vector<double>(p, 1), {}},
                  std::vector<double>(p),
                  std::vector<double>(p)};
  std::vector<double> deviations;
  double correction = 1;
  if (table.covariance() != nullptr) {
    deviations = deviations_in_covariance(context, table);
  } else {
    if (n < 2) reject("X has 1 sample, but needs at least 2");
    correction = std::sqrt(n / (n - 1));
    for (const Moments& column : moments_of(context, table)) {
      scaling.units.means[deviations.size()] = column.mean();
      deviations.push_back(column.deviation());
    }
  }

  const double widest = standardize ? 1e300 : 1e100;
  for (Index i = 0; i < p; ++i) {
    const double deviation = deviations[i];
    if (deviation == 0) {
      scaling.units.isolated.push_back(i);
      continue;
    }
    if (std::isnan(deviation) || deviation > widest || deviation < 1 / widest) {
      reject("the deviation of column ", table.name(i), " must be from ", 1 / widest, " to ",
             widest, "; change its units");
    }
    scaling.factors[i] = standardize ? 1 / deviation : 1;
    scaling.variances[i] = standardize ? 1 : deviation * deviation;
    if (standardize) scaling.units.scales[i] = deviation * correction;
  }
  if (!isolate_constant && !scaling.units.isolated.empty()) {
    reject_constant(table, scaling.units.isolated);
  }
  return scaling;
}

void standardise(Context& context, const Table& table, const Scaling& scaling, Range samples,
                 Range variables, double* out) {
  const Index stride = samples.size();
  const double root = std::sqrt(static_cast<double>(table.samples()));
  const int parts = context.parts_for_pass(variables.size(), stride);
  context.sweep(parts, variables.size(), 4 * stride, [&](int, Range share) {
    const Range own{variables.begin + share.begin, variables.begin + share.end};
    double* line = out + (share.begin * stride);
    table.copy(samples, own, line, stride);
    for (Index variable = own.begin; variable < own.end; ++variable, line += stride) {
      const double mean = scaling.units.means[variable];
      const double factor = scaling.factors[variable] / root;
      for (Index at = 0; at < stride; ++at) line[at] = (line[at] - mean) * factor;
    }
  });
}

}  // namespace longgrain::concord
