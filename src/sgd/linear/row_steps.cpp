#include "sgd/linear/row_steps.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/scramble.hpp"

namespace longgrain::sgd {
namespace {

// Features that tend to come together form a direction in which all threads correct an error much
// faster than in any one of them. It is the top eigenvector of a sample's second moments, which
// power iteration finds from the side of the rows.
std::vector<Pull> joint_pulls(const Problem& problem, double gain) {
  constexpr Index kMostEntries = 1 << 14;
  constexpr int kPowers = 6;
  struct Entry {
    Index row;
    Index place;
    double value;
  };
  std::vector<Entry> entries;
  std::vector<Pull> pulls;
  std::unordered_map<Index, Index> place_of;
  Index rows = 0;
  double squares = 0;
  for (; rows < 8 || (rows < 1024 && std::ssize(entries) < kMostEntries); ++rows) {
    const Row row = problem.rows.read(scrambled_below(rows, problem.samples()), 0);
    for_each_entry(problem, row, [&](Index feature, double x) {
      const auto [known, fresh] = place_of.try_emplace(feature, std::ssize(pulls));
      if (fresh) pulls.push_back({feature, 0});
      entries.push_back({rows, known->second, x});
      squares += x * x;
    });
  }
  if (!std::isnormal(squares)) return {};

  std::vector<double> along(rows);
  for (Index at = 0; at < rows; ++at) along[at] = scrambled_fraction(at) - 0.25;
  std::vector<double> direction(pulls.size());
  for (int power = 0; power < kPowers; ++power) {
    std::ranges::fill(direction, 0);
    for (const Entry& entry : entries) direction[entry.place] += entry.value * along[entry.row];
    double length = 0;
    for (const double number : direction) length += number * number;
    if (!std::isnormal(length)) return {};
    for (double& number : direction) number /= std::sqrt(length);
    std::ranges::fill(along, 0);
    for (const Entry& entry : entries) {
      along[entry.row] += entry.value * direction[entry.place] / std::sqrt(squares);
    }
  }
  double share =
      -1 / static_cast<double>(rows);  // So much is found in rows with nothing in common.
  for (const double number : along) share += number * number;
  double typical = 0;
  for (const double number : direction) typical += std::pow(number, 4);
  for (Index at = 0; at < std::ssize(pulls); ++at) {
    pulls[at].strength = gain * share * std::min(direction[at] * direction[at] / typical, 1.0);
  }
  // A feature that the sample happened to hold is no more urgent than its true frequency allows.
  std::erase_if(pulls, [&](const Pull& pull) {
    return pull.strength <= 0 || problem.touches(pull.variable) * static_cast<double>(rows) <
                                     4.0 * static_cast<double>(problem.samples());
  });
  return pulls;
}

}  // namespace

Workload describe_workload(const Problem& problem, Index width, double gain, Context& context) {
  const bool shared = parts_for_loop(context, problem.samples(), problem.row_time()) > 1;
  return {.terms = problem.samples(),
          .variables = problem.features() + 1,
          .width = width,
          .term_size =
              static_cast<double>(problem.rows.stored()) / static_cast<double>(problem.samples()),
          .overhead = 20.0 * static_cast<double>(1 + problem.outputs()),
          .usage = problem.usage,
          .all_squares = std::max(problem.all_squares, 1e-300),
          .gain = gain,
          .joint = shared ? joint_pulls(problem, gain) : std::vector<Pull>()};
}

}  // namespace longgrain::sgd
