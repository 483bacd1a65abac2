#include "concord/sparse_samples.hpp"

#include <cmath>

#include "concord/shards.hpp"

namespace longgrain::concord {

SparseSamples::SparseSamples(Job& job, const Table& table, const Scaling& scaling)
    : n_(table.samples()), p_(table.variables()), shifts_(p_), sums_(p_) {
  job.require_memory(bytes_of_samples(table), "the standardised samples",
                     "use fewer rows or columns");
  const double root = std::sqrt(static_cast<double>(n_));
  by_variable_.start.assign(1, 0);
  std::vector<Entry>& entries = by_variable_.items;
  {
    const Buckets<Entry> given = all_by_variable(job, table);
    entries.reserve(given.items.size());
    for (Index j = 0; j < p_; ++j) {
      job.context().monitor.poll();
      const double mean = scaling.units.means[j];
      const double factor = scaling.factors[j] / root;
      const Index first = std::ssize(entries);
      // Only a column that is mostly filled can have a mean far above its deviation, which would
      // cancel. That one is centred outright.
      if (2 * std::ssize(given[j]) > n_) {
        for (std::int32_t sample = 0; sample < n_; ++sample) {
          entries.push_back({sample, -mean * factor});
        }
        for (const auto [sample, value] : given[j]) {
          entries[first + sample].value = (value - mean) * factor;
        }
      } else {
        for (const auto [sample, value] : given[j]) entries.push_back({sample, value * factor});
        shifts_[j] = mean * factor;
      }
      by_variable_.start.push_back(std::ssize(entries));
      for (const Entry& entry : by_variable_[j]) sums_[j] += entry.value;
    }
  }

  std::vector<Index>& start = by_sample_.start;
  start.assign(n_ + 2, 0);
  for (const Entry& entry : entries) ++start[entry.index + 2];
  for (const Index count : start) products_ += count * count;
  std::partial_sum(start.begin(), start.end(), start.begin());
  by_sample_.items.resize(entries.size());
  for (std::int32_t j = 0; j < p_; ++j) {
    job.context().monitor.poll();
    for (const auto [sample, value] : by_variable_[j]) {
      by_sample_.items[start[sample + 1]++] = {j, value};
    }
  }
  start.pop_back();
}

SparseSamples::Offset SparseSamples::scatter(Combination left, std::vector<double>& v) const {
  v.resize(n_);
  Offset offset;
  for (Index k = 0; k < std::ssize(left.variables); ++k) {
    const Index variable = left.variables[k];
    const double weight = left.weights[k];
    for (const auto [sample, value] : by_variable_[variable]) v[sample] += weight * value;
    offset.shift += weight * shifts_[variable];
    offset.sum += weight * sums_[variable];
  }
  offset.sum -= static_cast<double>(n_) * offset.shift;
  return offset;
}

void SparseSamples::multiply(Combination left, Variables columns, double* out,
                             std::vector<double>& scratch) const {
  const Offset offset = scatter(left, scratch);
  for (Index j = 0; j < std::ssize(columns); ++j) {
    double sum = correction(offset, columns[j]);
    for (const auto [sample, value] : by_variable_[columns[j]]) sum += scratch[sample] * value;
    out[j] = sum;
  }
  for (const Index variable : left.variables) {
    for (const Entry& entry : by_variable_[variable]) scratch[entry.index] = 0;
  }
}

void SparseSamples::multiply(Combination left, Range columns, double* out,
                             std::vector<double>& scratch) const {
  const Offset offset = scatter(left, scratch);
  for (Index j = 0; j < columns.size(); ++j) out[j] = correction(offset, columns.begin + j);
  for (const Index variable : left.variables) {
    for (const Entry& entry : by_variable_[variable]) {
      const double weight = std::exchange(scratch[entry.index], 0);
      if (weight == 0) continue;  // An earlier term has visited this sample.
      const std::span<const Entry> sample = by_sample_[entry.index];
      auto at = std::ranges::lower_bound(sample, columns.begin, {}, &Entry::index);
      for (; at != sample.end() && at->index < columns.end; ++at) {
        out[at->index - columns.begin] += weight * at->value;
      }
    }
  }
}

void SparseSamples::covariances(Index variable, Range columns, double* out,
                                std::vector<double>& scratch) const {
  const auto narrow = static_cast<std::int32_t>(variable);
  const double one = 1;
  multiply({{&narrow, 1}, {&one, 1}}, columns, out, scratch);
}

}  // namespace longgrain::concord
