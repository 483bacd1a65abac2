#include "concord/moments.hpp"

#include <cmath>
#include <limits>

namespace longgrain::concord {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Takes one column's values, and then takes them again. The squares are of deviations divided by
// the range, so they neither cancel nor overflow.
struct Moments {
  void locate(double value, double times) {
    if (count == 0) origin = value;
    least = std::min(least, value);
    most = std::max(most, value);
    sum += (value - origin) * times;
    count += times;
  }
  void move_origin(double to) { sum += (std::exchange(origin, to) - to) * count; }
  void settle(double samples) {
    mean = origin + (sum / samples);
    // Values that differ only by the rounding of a few operations are one value.
    const double noise = 4 * std::numeric_limits<double>::epsilon() * std::abs(origin);
    inverse_range = most - least > noise ? 1 / (most - least) : 0;
  }
  void spread(double value, double times) {
    const double offset = (value - mean) * inverse_range;
    squares += offset * offset * times;
  }

  double origin = 0, least = kInfinity, most = -kInfinity, sum = 0, count = 0;
  double mean = 0, inverse_range = 0, squares = 0;
};

template <void (Moments::*Take)(double, double)>
void take_dense(Context& context, const Table& table, std::vector<Moments>& moments) {
  constexpr Index kSamples = 64;
  constexpr Index kVariables = 512;
  constexpr Index kEntriesInWave = Index{1} << 24;
  const Range held = table.held();
  const Index wave = std::max(kSamples, kEntriesInWave / table.variables());
  const int parts = context.parts_for_pass(table.variables(), held.size());
  for (Index first = held.begin; first < held.end; first += wave) {
    const Index end = std::min(held.end, first + wave);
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

template <void (Moments::*Take)(double, double)>
void take(Context& context, const Table& table, const Buckets<Entry>& stored,
          std::vector<Moments>& moments) {
  if (!table.is_sparse()) {
    take_dense<Take>(context, table, moments);
    return;
  }
  for (Index variable = 0; variable < table.variables(); ++variable) {
    Moments& column = moments[variable];
    const Index zeros = table.held().size() - std::ssize(stored[variable]);
    if (zeros > 0) (column.*Take)(0, static_cast<double>(zeros));
    for (const Entry& entry : stored[variable]) (column.*Take)(entry.value, 1);
  }
}

void reduce(Job& job, std::vector<Moments>& moments, double Moments::* field,
            comm::Reduction reduction = comm::Reduction::kSum) {
  std::vector<double> values(moments.size());
  std::ranges::transform(moments, values.begin(), field);
  job.communicator().all_reduce(values, reduction);
  for (std::size_t at = 0; at < values.size(); ++at) moments[at].*field = values[at];
}

}  // namespace

Description describe(Job& job, const Table& table) {
  const auto samples = static_cast<double>(table.samples());
  std::vector<Moments> moments(table.variables());
  Buckets<Entry> stored;
  job.together([&] {
    if (table.is_sparse()) stored = table.by_variable();
    take<&Moments::locate>(job.context(), table, stored, moments);
  });
  if (table.is_sharded()) {
    reduce(job, moments, &Moments::least, comm::Reduction::kMin);
    reduce(job, moments, &Moments::most, comm::Reduction::kMax);
    for (Moments& column : moments) column.move_origin(column.least);
    reduce(job, moments, &Moments::sum);
  }
  for (Moments& column : moments) column.settle(samples);
  take<&Moments::spread>(job.context(), table, stored, moments);
  if (table.is_sharded()) reduce(job, moments, &Moments::squares);

  Description description;
  for (const Moments& column : moments) {
    description.means.push_back(column.mean);
    description.deviations.push_back(std::sqrt(column.squares / samples) *
                                     (column.most - column.least));
  }
  return description;
}

}  // namespace longgrain::concord
