// If S v = 0, then F falls for ever along v v', unless a penalty grows with it.
#include <cmath>

#include "base/text.hpp"
#include "concord/problem.hpp"

namespace longgrain::concord {
namespace {

// The correlations among the members, row-major, or nothing if time runs out.
std::vector<double> correlations(const Problem& problem, Variables members) {
  Job& job = *problem.job;
  const Index size = std::ssize(members);
  job.require_memory(static_cast<double>(size * size) * sizeof(double), "a graph with no penalty",
                     "use l1 > 0");
  std::vector<double> block(size * size);
  std::vector<double> scratch;
  const std::vector<double>& variances = problem.scaling.variances;
  for (Index k = 0; k < size; ++k) {
    if (job.out_of_time()) return {};
    const Range share = problem.s->share(members[k], members.first(k + 1));
    const double weight = 1 / std::sqrt(variances[members[k]]);
    double* line = &block[k * size];
    problem.s->multiply({members.subspan(k, 1), {&weight, 1}},
                        members.subspan(share.begin, share.size()), line + share.begin, scratch);
    for (Index j = share.begin; j < share.end; ++j) line[j] /= std::sqrt(variances[members[j]]);
  }
  job.sum(block);
  return block;
}

// By Cholesky's method: the first member that those before it explain wholly. If there is none, or
// time runs out, their count.
Index first_dependent(const Problem& problem, Variables members) {
  constexpr double kNothingLeft = 1e-10;
  const Index size = std::ssize(members);
  std::vector<double> factor = correlations(problem, members);
  for (Index k = 0; k < size; ++k) {
    if (factor.empty() || problem.job->out_of_time()) break;
    double* line = &factor[k * size];
    for (Index j = 0; j <= k; ++j) {
      const double* above = &factor[j * size];
      const double rest = line[j] - std::transform_reduce(line, line + j, above, 0.0);
      if (j == k && rest < kNothingLeft) return k;
      line[j] = j < k ? rest / above[j] : std::sqrt(rest);
    }
  }
  return size;
}

// Variables with no penalty between any two, gathered greedily, in order.
std::vector<std::int32_t> free_clique(const Problem& problem, double l1, std::int32_t seed) {
  const bool all_free = l1 == 0 && problem.weights.are_uniform();
  std::vector<std::int32_t> clique{seed};
  for (std::int32_t next = 0; next < problem.table.variables(); ++next) {
    if (next == seed || problem.scaling.is_isolated(next)) continue;
    const auto is_free = [&](Index member) {
      const double weight = problem.weights(member, next);
      return l1 == 0 ? std::isfinite(weight) : weight == 0;
    };
    if (all_free || std::ranges::all_of(clique, is_free)) clique.push_back(next);
  }
  std::ranges::sort(clique);
  return clique;
}

}  // namespace

void require_bounded(const Problem& problem, double l1) {
  if (problem.l2 > 0 || (l1 > 0 && problem.weights.are_uniform())) return;
  const Table& table = problem.table;
  const std::string_view way_out =
      l1 == 0 ? "; use l1 > 0 or l2 > 0" : "; penalise those pairs, or use l2 > 0";
  std::vector<bool> covered(table.variables());
  for (std::int32_t seed = 0; seed < table.variables(); ++seed) {
    if (covered[seed] || problem.scaling.is_isolated(seed)) continue;
    problem.job->context().monitor.poll();
    const std::vector<std::int32_t> clique = free_clique(problem, l1, seed);
    if (clique.size() == 1) continue;
    if (table.samples() > 0 && std::ssize(clique) >= table.samples()) {
      reject("the objective is unbounded: ", clique.size(), " variables have no penalty between ",
             "them, and need more samples than the ", table.samples(), " that there are", way_out);
    }
    for (const Index member : clique) covered[member] = true;
    if (const Index at = first_dependent(problem, clique); at < std::ssize(clique)) {
      reject("the objective is unbounded: column ", table.name(clique[at]), " is a linear ",
             "combination of columns before it, with no penalty between them", way_out);
    }
  }
}

}  // namespace longgrain::concord
