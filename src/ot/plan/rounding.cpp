#include "ot/plan/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bucket_sort.hpp"
#include "ot/cost/passes.hpp"
#include "ot/penalty/penalty.hpp"
#include "ot/plan/blocked.hpp"
#include "ot/plan/max_flow.hpp"
#include "ot/potentials.hpp"

namespace longgrain::ot {
namespace {

constexpr Index kPairsPerPoll = Index{1} << 18;
constexpr std::uint64_t kPassesBeforeWidening = 2;

class Rounder {
 public:
  Rounder(const Problem& problem, const Potentials& potentials, double cost_scale, Index arcs,
          Context& context)
      : problem_(problem),
        potentials_(&potentials),
        context_(&context),
        cost_scale_(cost_scale),
        huge_(std::min(kHugeRatio * (cost_scale + mean_magnitude(problem, potentials)),
                       kLargestCost)),
        flow_(*problem.masses, arcs) {}

  std::vector<Shipment> round(std::span<const Arc> arcs, bool may_give_up) {
    add_scaled_down(arcs);
    bool done = place_rest();
    for (double from = -kInfinity; const double to : {cost_scale_, huge_}) {
      if (done) break;
      for (const Arc& arc : arcs) {
        const double reduced = arc.reduced_cost(*potentials_);
        if (arc.flow <= 0 && reduced >= from && reduced < to) allow(arc);
      }
      done = place_rest();
      from = to;
    }
    if (!done && !capped()) add_direct_pairs();
    while (!done && !place_rest()) {
      if (may_give_up && passes_ >= kPassesBeforeWidening) return {};
      done = !add_pairs_across_cut();
    }
    context_->monitor.poll();
    return flow_.shipments();
  }

  std::vector<Shipment> round_quickly(std::span<const Arc> arcs) {
    add_scaled_down(arcs);
    add_direct_pairs();
    return flow_.unplaced() == 0 ? flow_.shipments() : std::vector<Shipment>();
  }

 private:
  [[nodiscard]] bool capped() const {
    return problem_.penalty != nullptr && problem_.penalty->has_capacity();
  }

  // Capacities are rounded up, so that those that just suffice still do.
  void allow(const Arc& arc, Units units = 0) {
    context_->monitor.poll_every(kPairsPerPoll, std::ssize(flow_.pairs()));
    const double share = capped() ? problem_.penalty->capacity(arc.row, arc.column) : kInfinity;
    const auto total = static_cast<double>(problem_.masses->total_units);
    flow_.add({arc.row, arc.column, arc.cost, units},
              static_cast<Units>(std::ceil(std::min(share, 2.0) * total)));
  }

  bool place_rest() {
    flow_.run(context_->monitor);
    return flow_.unplaced() == 0;
  }

  void add_scaled_down(std::span<const Arc> arcs) {
    std::vector<double> row_sums(problem_.rows());
    std::vector<double> column_sums(problem_.columns());
    for (const Arc& arc : arcs) {
      row_sums[arc.row] += arc.flow;
      column_sums[arc.column] += arc.flow;
    }
    const auto total = static_cast<double>(problem_.masses->total_units);
    for (const Arc& arc : arcs) {
      if (arc.flow <= 0 || arc.cost >= kLargestCost) continue;
      const double fit = std::min({1.0, problem_.a[arc.row] / row_sums[arc.row],
                                   problem_.b[arc.column] / column_sums[arc.column]});
      allow(arc, static_cast<Units>(arc.flow * fit * total));
    }
  }

  // Matches spare mass to lacking mass in order, which takes fewer than m + n pairs.
  void add_direct_pairs() {
    std::vector<Arc> pairs;
    Node column = -1;
    Units lacking = 0;
    for (Node row = 0; row < problem_.rows(); ++row) {
      for (Units spare = flow_.spare(row); spare > 0;) {
        while (lacking == 0) lacking = flow_.lacking(++column);
        const Units units = std::min(spare, lacking);
        spare -= units;
        lacking -= units;
        pairs.push_back({.row = row, .column = column});
      }
    }
    problem_.cost->gather(pairs);
    for (const Arc& pair : pairs) {
      if (pair.reduced_cost(*potentials_) < huge_) allow(pair, problem_.masses->total_units);
    }
  }

  // Adds pairs that lead out of the region where the spare mass is stuck. False if there are none
  // and that mass is only a rounding error.
  bool add_pairs_across_cut() {
    Blocked inside = flow_.blocked();
    Potentials across = *potentials_;
    for (Index i = 0; i < problem_.rows(); ++i) {
      if (!inside.rows[i]) across.u[i] = kAbsent;
    }
    for (Index j = 0; j < problem_.columns(); ++j) {
      if (inside.columns[j]) across.v[j] = kAbsent;
    }
    // Along a band, the mass would only move on to the next cut, for as many rounds as it has cuts.
    if (passes_ == kPassesBeforeWidening && !capped()) {
      for (const Arc& arc : low_pairs(*potentials_, huge_, 16)) allow(arc);
    }
    const int wanted = 4 << std::min<std::uint64_t>(passes_ / 4, 3);
    for (const double limit : {huge_, kLargestCost}) {
      const std::vector<Arc> pairs =
          capped() ? new_pairs(across, limit) : low_pairs(across, limit, wanted);
      ++passes_;
      for (const Arc& arc : pairs) allow(arc);
      if (!pairs.empty()) return true;
      if (flow_.unplaced() <= problem_.masses->rounding_units) return false;
    }
    throw Blocked(std::move(inside));
  }

  // The jitter spreads the pairs out, so that few rounds are needed.
  std::vector<Arc> low_pairs(const Potentials& across, double limit, int wanted) {
    Priced priced = price(*problem_.cost, across,
                          {.per_row = wanted,
                           .per_column = wanted,
                           .jitter = huge_ / kHugeRatio,
                           .seed = passes_,
                           .limit = limit},
                          *context_);
    problem_.cost->gather(priced.arcs);
    return std::move(priced.arcs);
  }

  // With capacities, a row's lowest pairs may be full already, and it may need very many more.
  std::vector<Arc> new_pairs(const Potentials& across, double limit) {
    const Index first_wanted = 4 + (std::ssize(flow_.pairs()) / (4 * problem_.rows()));
    const Index wanted = first_wanted << std::min<std::uint64_t>(passes_, 28);
    const Buckets<Shipment> known =
        bucket_sort(flow_.pairs(), problem_.rows(), [](const Shipment& pair) { return pair.row; });
    std::vector<Node> known_to(problem_.columns(), -1);
    std::vector<Arc> pairs;
    for_each_listed_row(across, limit, [&](Node i, ListedPairs::Row listed) {
      for (const Shipment& pair : known[i]) known_to[pair.column] = i;
      const Index first = std::ssize(pairs);
      for (std::size_t k = 0; k < listed.columns.size(); ++k) {
        const Arc arc{i, listed.columns[k], listed.costs[k], 0};
        if (known_to[arc.column] == i || arc.cost >= kLargestCost) continue;
        if (problem_.penalty->capacity(i, arc.column) > 0) pairs.push_back(arc);
      }
      if (std::ssize(pairs) - first <= wanted) return;
      std::ranges::nth_element(pairs.begin() + first, pairs.begin() + first + wanted, pairs.end(),
                               {}, [&](const Arc& arc) { return arc.reduced_cost(across); });
      pairs.resize(first + wanted);
    });
    require_support_memory(std::ssize(pairs));
    return pairs;
  }

  // The pairs whose reduced cost is under `limit` may be all, so they come some rows at a time.
  template <class Visit>
  void for_each_listed_row(const Potentials& across, double limit, const Visit& visit) {
    constexpr Index kPairsAtOnce = Index{1} << 19;
    std::vector<Node> rows;
    for (Node i = 0; i < problem_.rows(); ++i) {
      if (across.u[i] != kAbsent) rows.push_back(i);
    }
    const std::size_t batch = std::max<Index>(16, kPairsAtOnce / problem_.columns());
    for (std::span<const Node> left = rows; !left.empty();) {
      const std::span<const Node> some = left.first(std::min(batch, left.size()));
      left = left.subspan(some.size());
      std::vector<double> u(problem_.rows(), kAbsent);
      for (const Node i : some) u[i] = std::min(across.u[i] + limit, 8 * kLargestCost);
      const ListedPairs listed = list_below(*problem_.cost, u, across.v, *context_);
      for (const Node i : some) visit(i, listed.row(i));
    }
  }

  Problem problem_;
  const Potentials* potentials_;
  Context* context_;
  double cost_scale_;
  double huge_;
  MaxFlow flow_;
  std::uint64_t passes_ = 0;
};

}  // namespace

std::vector<Shipment> round_to_plan(const Problem& problem, std::span<const Arc> arcs,
                                    const Potentials& potentials, double cost_scale,
                                    Context& context) {
  return Rounder(problem, potentials, cost_scale, std::ssize(arcs), context).round(arcs, false);
}

std::vector<Shipment> try_rounding(const Problem& problem, std::span<const Arc> arcs,
                                   const Potentials& potentials, double cost_scale,
                                   Context& context) {
  return Rounder(problem, potentials, cost_scale, std::ssize(arcs), context).round(arcs, true);
}

std::vector<Shipment> round_quickly(const Problem& problem, std::span<const Arc> arcs,
                                    const Potentials& potentials, double cost_scale,
                                    Context& context) {
  return Rounder(problem, potentials, cost_scale, std::ssize(arcs), context).round_quickly(arcs);
}

std::vector<Arc> as_arcs(const Problem& problem, std::span<const Shipment> plan) {
  std::vector<Arc> arcs;
  arcs.reserve(plan.size());
  for (const Shipment& shipment : plan) {
    arcs.push_back({shipment.row, shipment.column, shipment.cost, problem.share(shipment.units)});
  }
  return arcs;
}

}  // namespace longgrain::ot
