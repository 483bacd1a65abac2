#include "ot/exact/assignment.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ot/cost/passes.hpp"
#include "ot/exact/auction.hpp"
#include "ot/exact/dense_paths.hpp"
#include "ot/plan/certifier.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

// The sizes up to which each method beats the next, and the last two the general solver.
constexpr Index kAlwaysDensePaths = 256;
constexpr Index kDensePaths = 512;
constexpr Index kAuctionFromCoarse = 1280;
constexpr Index kAuctionFromMinima = 4096;

template <class T>
std::optional<PartialMatching> match(const DenseCost<T>& cost, const Problem& problem,
                                     Context& context, const GoodEnough& good_enough = {});

// Potentials for the columns, from matching a quarter of the rows and columns.
template <class T>
std::optional<std::vector<double>> coarse_v(const DenseCost<T>& cost, const Problem& problem,
                                            Context& context) {
  const Index size = problem.rows() / 4;
  const CoarseProblem coarse = cost.coarsen(problem.a, problem.b, size, size, context);
  const auto& coarse_cost = dynamic_cast<const DenseCost<T>&>(*coarse.cost);
  const Masses even = make_masses({}, size, {}, size, kEpsilon);
  const auto matching = match(coarse_cost, Problem(coarse_cost, even), context);
  if (!matching) return std::nullopt;
  const std::vector<double> coarse_u = row_transform(coarse_cost, matching->v, context);
  std::vector<double> u(problem.rows(), kAbsent);
  for (Index i = 0; i < size; ++i) u[coarse.rows.representatives[i]] = coarse_u[i];
  return for_nodes_with_mass(column_transform(cost, u, context), problem.b);
}

// Long searches while most columns are still free show that the minima are a poor start, as between
// clouds that lie apart. Only then is a coarse problem worth its price.
template <class T>
std::optional<PartialMatching> match_by_dense_paths(const DenseCost<T>& cost,
                                                    const Problem& problem, Context& context) {
  constexpr Index kSmallestToCoarsen = 48;
  const Index size = problem.rows();
  DensePaths<T> paths(cost, minima_potentials(problem, context).v, context.isa);
  bool may_restart = size >= kSmallestToCoarsen;
  Index visits = 0;
  for (Node row = 0; row < size;) {
    if (!paths.augment(row++)) return std::nullopt;
    visits += paths.latest_search();
    if (!may_restart || row > size / 2 || 2 * visits < 3 * size) continue;
    may_restart = false;
    if (auto v = coarse_v(cost, problem, context)) {
      paths = DensePaths<T>(cost, std::move(*v), context.isa);
      row = 0;
    }
  }
  return std::move(paths).finish();
}

// The same sign, from matching most of a sample of the rows and columns.
template <class T>
bool are_minima_a_good_start(const DenseCost<T>& cost, Context& context) {
  constexpr Index kSample = 128;
  constexpr Index kMostVisits = 5 * kSample / 2;
  std::vector<Node> nodes(kSample);
  for (Index at = 0; at < kSample; ++at) nodes[at] = static_cast<Node>(at * cost.rows() / kSample);
  scramble_order(nodes, 0);
  const auto sample = cost.subset(nodes, nodes, context);
  const Masses even = make_masses({}, kSample, {}, kSample, kEpsilon);
  DensePaths<T> paths(*sample, minima_potentials(Problem(*sample, even), context).v, context.isa);
  Index visits = 0;
  for (Node row = 0; row < 3 * kSample / 4; ++row) {
    if (!paths.augment(row)) return false;
    visits += paths.latest_search();
    if (visits > kMostVisits) return false;
  }
  return true;
}

template <class T>
std::optional<PartialMatching> match(const DenseCost<T>& cost, const Problem& problem,
                                     Context& context, const GoodEnough& good_enough) {
  const Index size = problem.rows();
  if (size > kAlwaysDensePaths && are_minima_a_good_start(cost, context)) {
    auto matching = match_by_auction(problem, minima_potentials(problem, context),
                                     AuctionStart::kMinima, context);
    if (matching || size > kDensePaths || context.monitor.exhausted()) return matching;
  }
  if (size <= kDensePaths) return match_by_dense_paths(cost, problem, context);
  if (size > kAuctionFromCoarse) return std::nullopt;
  std::optional<std::vector<double>> v = coarse_v(cost, problem, context);
  if (!v) return std::nullopt;
  return match_by_auction(problem, potentials_from_columns(problem, std::move(*v), context),
                          AuctionStart::kCoarse, context, good_enough);
}

std::vector<Shipment> as_plan(const PartialMatching& matching, Units each) {
  std::vector<Shipment> plan(matching.size());
  for (Node i = 0; i < matching.size(); ++i) {
    plan[i] = {i, matching.column_of[i], matching.cost_of[i], each};
  }
  return plan;
}

}  // namespace

bool is_matching(const Masses& masses) {
  const auto is_even = [each = masses.rows.units[0]](Units units) { return units == each; };
  return std::ranges::all_of(masses.rows.units, is_even) &&
         std::ranges::all_of(masses.columns.units, is_even);
}

bool is_proved_optimal(const Problem& problem, const Solution& solution) {
  return proved_gap(problem, solution) <= 1e-12 * mean_cost_size(problem, solution.plan);
}

template <class T>
std::optional<Solution> try_assignment(const DenseCost<T>& cost, const Problem& problem,
                                       std::optional<double> tol, Context& context) {
  const Index size = problem.rows();
  if (size > kAuctionFromMinima || !is_matching(*problem.masses)) return std::nullopt;
  if (context.monitor.allowance(size) < size) return std::nullopt;
  const auto as_solution = [&](const PartialMatching& matching) {
    return Solution{as_plan(matching, problem.masses->rows.units[0]),
                    potentials_from_columns(problem, matching.v, context), Status::kOptimal};
  };
  std::optional<Certifier> certifier;
  const auto meets_tol = [&](const PartialMatching& matching) {
    if (!tol) return false;
    if (!certifier) certifier.emplace(problem, *tol, context);
    Solution offer = as_solution(matching);
    certifier->offer_bound(std::move(offer.potentials));
    certifier->offer_plan(std::move(offer.plan));
    return certifier->converged();
  };
  const std::optional<PartialMatching> matching = match(cost, problem, context, meets_tol);
  if (!matching) return std::nullopt;
  const bool early = certifier && certifier->converged();
  Solution solution = certifier && early ? std::move(*certifier).finish() : as_solution(*matching);
  if (!early && !is_proved_optimal(problem, solution)) return std::nullopt;
  context.monitor.count(size);
  return solution;
}

template std::optional<Solution> try_assignment(const DenseCost<float>&, const Problem&,
                                                std::optional<double>, Context&);
template std::optional<Solution> try_assignment(const DenseCost<double>&, const Problem&,
                                                std::optional<double>, Context&);

}  // namespace longgrain::ot
