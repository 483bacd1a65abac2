#include "ot/cuda/matching.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include "ot/cuda/kernels/matching.hpp"
#include "ot/exact/assignment.hpp"
#include "ot/pipeline.hpp"
#include "ot/report.hpp"

namespace longgrain::ot::cuda {
namespace {

// The kernel reads rows, so it is given the transpose if the columns lie closer together.
template <class T>
bool is_read_transposed(const Entries<T>& cost) {
  return std::abs(cost.row_stride) < std::abs(cost.column_stride);
}

// The matches of the chosen problems, one problem after another.
template <class T>
std::vector<Match> find_matches(std::span<const Entries<T>> costs, std::span<const Index> chosen,
                                bool with_auction, device::Stream& stream) {
  Index rows = 0;
  for (const Index at : chosen) rows += costs[at].rows;
  const auto matches = stream.allocate<Match>(rows);
  std::vector<MatchingJob<T>> jobs;
  Pointer<Match> next = matches.data();
  for (const Index at : chosen) {
    jobs.push_back({is_read_transposed(costs[at]) ? costs[at].transposed() : costs[at], next});
    next = next + costs[at].rows;
  }
  // Largest first, so that no block is left with a long problem at the end.
  std::ranges::sort(jobs, std::greater{}, [](const MatchingJob<T>& job) { return job.cost.rows; });
  const Index threads = std::min<Index>(ceil_div(jobs[0].cost.rows, device::kWarp) * device::kWarp,
                                        FindMatchings<T>::kThreads);
  const auto list = stream.upload(jobs);
  stream.launch(list.size(), FindMatchings<T>{list.data(), with_auction},
                static_cast<int>(threads));
  return stream.download(matches);
}

std::optional<Result> proved_result(std::span<const Match> matches, Masses masses, bool transposed,
                                    Context& context) {
  if (transposed) std::swap(masses.rows, masses.columns);
  const Index size = std::ssize(matches);
  std::vector<double> offsets(size);
  Solution solution{std::vector<Shipment>(size), {offsets, offsets}};
  for (Node k = 0; k < size; ++k) {
    if (matches[k].cost >= kLargestCost) return std::nullopt;
    offsets[k] = matches[k].offset;
    solution.plan[k] = {k, matches[k].column, matches[k].cost, masses.rows.units[k]};
    solution.potentials.u[k] = matches[k].u;
    solution.potentials.v[k] = matches[k].v;
  }
  // Every node has a shipment, so the report asks for no entries, but only for the offsets.
  const DenseCost<double> cost({nullptr, size, size}, std::move(offsets), context.isa);
  const Problem problem(cost, masses);
  if (!is_proved_optimal(problem, solution)) return std::nullopt;
  return report_solution(problem, std::move(solution), {.transposed = transposed}, context);
}

}  // namespace

std::optional<Masses> matching_masses(Index rows, Index columns, std::span<const double> a,
                                      std::span<const double> b, const Options& options) {
  constexpr double kHeaviest = 1e14;  // So that no plan's cost can overflow.
  const bool is_small_square = rows == columns && rows >= 1 && rows <= kLargestMatching;
  const bool has_budget = options.max_iter.value_or(rows) >= rows && options.time_limit != 0.0;
  if (!is_small_square || !has_budget || !is_plain(options) || options.unbalanced ||
      options.warm_start != nullptr) {
    return std::nullopt;
  }
  try {
    Masses masses = masses_for(a, rows, b, columns, options);
    if (is_matching(masses) && masses.rows.weights[0] <= kHeaviest) return masses;
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

template <class T>
std::vector<std::optional<Result>> try_matchings(std::span<const Entries<T>> costs,
                                                 std::span<const Masses> masses,
                                                 device::Stream& stream, Context& context) {
  std::vector<std::optional<Result>> results(costs.size());
  std::vector<Index> unproved(costs.size());
  std::iota(unproved.begin(), unproved.end(), 0);
  const double start = context.monitor.seconds();
  for (const bool with_auction : {true, false}) {
    if (unproved.empty()) break;
    context.monitor.poll();
    const std::vector<Match> all = find_matches<T>(costs, unproved, with_auction, stream);
    const double seconds = context.monitor.seconds() - start;
    std::span<const Match> rest = all;
    for (const Index at : std::exchange(unproved, {})) {
      const std::span<const Match> own = rest.first(costs[at].rows);
      rest = rest.subspan(own.size());
      if (own[0].column == kUnmatched) continue;
      auto result = proved_result(own, masses[at], is_read_transposed(costs[at]), context);
      if (result) {
        result->summary = {Status::kOptimal, costs[at].rows, seconds, "exact", stream.name()};
        results[at] = std::move(result);
      } else {
        unproved.push_back(at);
      }
    }
  }
  return results;
}

template <class T>
std::optional<Result> try_matching(Entries<T> cost, std::span<const double> a,
                                   std::span<const double> b, const Options& options,
                                   device::Stream& stream, Context& context) {
  const std::optional<Masses> masses = matching_masses(cost.rows, cost.columns, a, b, options);
  if (!masses || context.monitor.exhausted()) return std::nullopt;
  std::optional<Result> result =
      std::move(try_matchings<T>({&cost, 1}, {&*masses, 1}, stream, context)[0]);
  if (result) result->summary.seconds = context.monitor.seconds();
  return result;
}

template std::vector<std::optional<Result>> try_matchings(std::span<const Entries<float>>,
                                                          std::span<const Masses>, device::Stream&,
                                                          Context&);
template std::vector<std::optional<Result>> try_matchings(std::span<const Entries<double>>,
                                                          std::span<const Masses>, device::Stream&,
                                                          Context&);
template std::optional<Result> try_matching(Entries<float>, std::span<const double>,
                                            std::span<const double>, const Options&,
                                            device::Stream&, Context&);
template std::optional<Result> try_matching(Entries<double>, std::span<const double>,
                                            std::span<const double>, const Options&,
                                            device::Stream&, Context&);

}  // namespace longgrain::ot::cuda
