#include "concord/scaling.hpp"

#include <cmath>

#include "base/text.hpp"
#include "concord/moments.hpp"
#include "concord/shards.hpp"

namespace longgrain::concord {
namespace {

void check_pair(const Table& table, Index i, Index j, double upper, double lower, double bound) {
  constexpr double kRounding = 1e-5;  // Allows for single precision.
  if (std::abs(upper - lower) > kRounding * bound) {
    reject("X[", i, ", ", j, "] is ", upper, " and X[", j, ", ", i, "] is ", lower,
           ", but a covariance matrix must be symmetric");
  }
  if (std::abs(upper) > (1 + kRounding) * bound) {
    reject("the covariance of columns ", table.name(i), " and ", table.name(j), " is ", upper,
           ", but their variances allow at most ", bound, ": X is not positive semidefinite");
  }
}

std::vector<double> deviations_in_covariance(Job& job, const Table& table) {
  constexpr Index kBand = 32;
  const MatrixView<double>& own = table.covariance()->matrix;
  const Range held = table.held();
  std::vector<double> deviations(table.variables());
  job.together([&] {
    for (Index i = held.begin; i < held.end; ++i) {
      const double variance = own(i - held.begin, i);
      if (variance < 0) {
        reject("the variance of column ", table.name(i), " is ", variance,
               ", but must be positive");
      }
      deviations[i] = std::sqrt(variance);
    }
  });
  if (table.is_sharded()) job.sum(deviations);
  for_held_columns(job, table, [&](Range rows, MatrixView<double> block) {
    for (Index first = rows.begin; first < rows.end; first += kBand) {
      job.context().monitor.poll();
      for (Index j = std::max(first, held.begin); j < held.end; ++j) {
        for (Index i = first; i < std::min({j, first + kBand, rows.end}); ++i) {
          // Beside a variance of 0 there may be rounding's dust, which is never read.
          const double bound = deviations[i] * deviations[j];
          if (bound == 0) continue;
          check_pair(table, i, j, block(i - rows.begin, j - held.begin), own(j - held.begin, i),
                     bound);
        }
      }
    }
  });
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

Scaling scaling_of(const Table& table, Description columns, bool standardize) {
  const Index p = table.variables();
  const auto n = static_cast<double>(table.samples());
  const double correction = table.covariance() != nullptr ? 1 : std::sqrt(n / (n - 1));
  Scaling scaling{{std::move(columns.means), std::vector<double>(p, 1), {}},
                  std::vector<double>(p),
                  std::vector<double>(p)};
  const double widest = standardize ? 1e300 : 1e100;
  for (Index i = 0; i < p; ++i) {
    const double deviation = columns.deviations[i];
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
  return scaling;
}

}  // namespace

Scaling measure(Job& job, const Table& table, bool standardize, bool isolate_constant) {
  Description columns;
  if (table.covariance() != nullptr) {
    columns = {std::vector<double>(table.variables()), deviations_in_covariance(job, table)};
  } else {
    if (table.samples() < 2) reject("X has 1 sample, but needs at least 2");
    columns = describe(job, table);
  }
  Scaling scaling;
  job.together([&] {
    scaling = scaling_of(table, std::move(columns), standardize);
    if (!isolate_constant && !scaling.units.isolated.empty()) {
      reject_constant(table, scaling.units.isolated);
    }
  });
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
