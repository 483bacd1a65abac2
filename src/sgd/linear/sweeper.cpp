#include "sgd/linear/sweeper.hpp"

#include <algorithm>
#include <utility>

#include "base/aligned_vector.hpp"
#include "base/resources.hpp"
#include "sgd/linear/row_products.hpp"
#include "sgd/views.hpp"

namespace longgrain::sgd {

template <class Outputs>
void Sweeper::visit_rows(const Sweep& sweep, int part, Range range, Outputs outputs) {
  const OwnView point{const_cast<double*>(sweep.point.data())};  // It is only read.
  const OwnView sum{part == 0 || sweep.sum.empty() ? sweep.sum.data() : sums_[part - 1].data()};
  AlignedVector<double> scratch(outputs + 8);
  double* z = scratch.data();
  const auto sample_at = [&](Index at) {
    return sweep.only ? (*sweep.only)[std::min(at, range.end - 1)] : std::min(at, range.end - 1);
  };
  for (Index at = range.begin; at < range.end; ++at) {
    problem_.rows.prefetch_offset(sample_at(at + 12));
    problem_.rows.prefetch(sample_at(at + 3));
    problem_.rows.prefetch_blocks(sample_at(at + 1), point.values, outputs);
    problem_.rows.prefetch_blocks(sample_at(at + 1), sum.values, outputs);
    const Index sample = sample_at(at);
    const Row row = problem_.rows.read(sample, part);
    if (point.values) sgd::find_scores(problem_, row, point, outputs, outputs, z);
    sweep.visit(sample, z);
    if (!sum.values || std::all_of(z, z + outputs, [](double m) { return m == 0; })) continue;
    if (!sweep.squared) {
      add_row(problem_, row, sum, outputs, z);
      continue;
    }
    for_each_entry(problem_, row, [&](Index feature, double x) {
      for (Index k = 0; k < outputs; ++k) sum.at(feature, outputs)[k] += z[k] * x * x;
    });
  }
}

void Sweeper::run(const Sweep& sweep) {
  const Index count = sweep.only ? std::ssize(*sweep.only) : problem_.samples();
  int parts = parts_for_loop(context_, count, problem_.row_time());
  if (!sweep.sum.empty()) {
    // A part's own sum must be worth its memory, and the time to add it to the others.
    const Index entries = count * std::max<Index>(problem_.rows.stored() / problem_.samples(), 1);
    parts = std::min(parts, context_.team.parts_for(entries, problem_.features() + 1));
    require_memory(
        8.0 * static_cast<double>((parts - 1 - std::ssize(sums_)) * problem_.point_size()),
        "a sum of the weights for each thread", "use fewer threads");
    while (std::ssize(sums_) < parts - 1) sums_.emplace_back(problem_.point_size());
    for_each_index(context_, std::ssize(sweep.sum), 1, [&](Index at) { sweep.sum[at] = 0; });
  }
  context_.sweep(parts, count, problem_.row_time(), [&](int part, Range range) {
    with_outputs(problem_.outputs(),
                 [&](auto outputs) { visit_rows(sweep, part, range, outputs); });
  });
  for (int part = 1; part < parts && !sweep.sum.empty(); ++part) {
    for_each_index(context_, std::ssize(sweep.sum), 1,
                   [&](Index at) { sweep.sum[at] += std::exchange(sums_[part - 1][at], 0); });
  }
}

void Sweeper::combine(std::span<const double> multipliers, std::span<double> sum) {
  const Index outputs = problem_.outputs();
  run({.sum = sum, .visit = [&](Index sample, double* z) {
         for (Index k = 0; k < outputs; ++k) {
           z[k] = problem_.weight(sample) * multipliers[(sample * outputs) + k];
         }
       }});
}

void Sweeper::find_scores(std::span<const double> point, std::span<double> scores) {
  const Index outputs = problem_.outputs();
  run({.point = point, .visit = [&](Index sample, const double* z) {
         std::copy_n(z, outputs, &scores[sample * outputs]);
       }});
}

}  // namespace longgrain::sgd
