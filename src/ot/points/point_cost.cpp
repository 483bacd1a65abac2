#include "ot/points/point_cost.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/scramble.hpp"
#include "base/summation.hpp"
#include "ot/kernels/kernels.hpp"
#include "ot/points/distance.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {
namespace {

struct Centres {
  Cloud cloud;
  Groups groups;
};

// Cuts the points that have mass into about `count` runs, and returns their centres of mass in
// spatial order. With a member in place of the centre, each run's mass would move a little. Those
// moves add up to a drift across the whole cloud, which is the dearest kind of error to mend.
Centres centres_of_runs(const Cloud& cloud, std::span<const double> masses, Index count) {
  const std::vector<Node> points = nodes_with_mass(masses);
  const Index size = std::max<Index>(1, (std::ssize(points) + (count / 2)) / count);
  Centres centres{{cloud.dimensions, {}}, {}};
  for (std::span<const Node> left = points; !left.empty();) {
    const std::span<const Node> run = left.first(std::min(size, std::ssize(left)));
    left = left.subspan(run.size());
    double mass = 0;
    for (const Node point : run) mass += masses[point];
    for (Index axis = 0; axis < cloud.dimensions; ++axis) {
      const double first = cloud[run.front()][axis];
      double shift = 0;
      for (const Node point : run) shift += masses[point] / mass * (cloud[point][axis] - first);
      centres.cloud.coordinates.push_back(first + shift);
    }
    centres.groups.representatives.push_back(run.front());
    centres.groups.masses.push_back(mass);
  }
  // A short last run would be all that keeps equal masses from staying equal, as paths need them.
  std::vector<double>& sums = centres.groups.masses;
  if (std::ranges::count(sums, sums.front()) + 1 == std::ssize(sums)) {
    std::ranges::fill(sums, accurate_sum(sums) / static_cast<double>(sums.size()));
  }
  const std::vector<Node> order = spatial_order(centres.cloud, centres.groups.masses);
  Groups groups{in_order<Node>(centres.groups.representatives, order),
                in_order<double>(sums, order)};
  const std::vector<Node> places = inverse(order);
  groups.members.reserve(points.size());
  for (Index at = 0; const Node point : points) {
    groups.members.push_back({point, places[at++ / size], masses[point]});
  }
  return {centres.cloud.subset(order), std::move(groups)};
}

}  // namespace

PointCost::PointCost(Cloud x, Cloud y, Norm norm, Isa isa)
    : offsets_(x.size()),
      rows_(std::move(x), norm),
      columns_(std::move(y), norm),
      kernels_(tree_kernels_for(isa)) {}

void PointCost::prepare(const Pass& pass, Context& context) const {
  monitor_ = &context.monitor;
  if (pass.columns_search()) rows_.set_potentials(pass.u, context);
  if (pass.rows_search()) columns_.set_potentials(pass.v, context);
}

// Any thread may ask, since the monitor changes only between the waves of a pass.
bool PointCost::is_late() const { return monitor_->out_of_time(); }

void PointCost::price(Range block, const PricingJob& job) const {
  std::array<Node, kMostWanted> partners{};
  std::array<double, kMostWanted> keys{};
  const auto search = [&](const PointTree& own, const PointTree& other, Index node,
                          double potential, Shortlists& lists, bool wants_lowest) {
    const TreeFinds finds =
        kernels_.search(other.view(), {.point = own.cloud()[node].data(),
                                       .u = potential,
                                       .limit = lists.limits()[node],
                                       .wanted = std::min(lists.capacity(), kMostWanted),
                                       .wants_lowest = wants_lowest,
                                       .jitter = job.jitter,
                                       .seed = scramble(scramble(job.seed) + node),
                                       .partners = partners.data(),
                                       .keys = keys.data(),
                                       .hurried = is_late()});
    for (int k = 0; k < finds.count; ++k) lists.offer(node, partners[k], keys[k]);
    return finds.lowest;
  };
  const auto& [u, v] = *job.potentials;
  for (Index i = block.begin; i < block.end; ++i) {
    if (u[i] != kAbsent) job.transform[i] = search(rows_, columns_, i, u[i], *job.rows, true);
  }
  const Range own_columns = columns_for(block);
  for (Index j = own_columns.begin; j < own_columns.end; ++j) {
    if (v[j] == kAbsent || job.columns->limits()[j] == -kInfinity) continue;
    search(columns_, rows_, j, v[j], *job.columns, false);
  }
}

void PointCost::list_below(Index i, double u, std::span<const double> /*v*/,
                           PairList& pairs) const {
  const auto append = [](void* list, Node column, double cost) {
    static_cast<PairList*>(list)->columns.push_back(column);
    static_cast<PairList*>(list)->costs.push_back(cost);
  };
  kernels_.list(columns_.view(), rows_.cloud()[i].data(), u, append, &pairs);
}

void PointCost::gather(std::span<Arc> arcs) const {
  for (Arc& arc : arcs) {
    arc.cost =
        distance(rows_.view().norm, rows_.cloud()[arc.row], columns_.cloud()[arc.column].data());
  }
}

double PointCost::lowest_slack(const PointTree& tree, std::span<const double> point) const {
  return kernels_
      .search(tree.view(), {.point = point.data(), .wants_lowest = true, .hurried = is_late()})
      .lowest;
}

void PointCost::transform_rows(Range block, std::span<const double> /*v*/,
                               std::span<double> u) const {
  for (Index i = block.begin; i < block.end; ++i) u[i] = lowest_slack(columns_, rows_.cloud()[i]);
}

void PointCost::transform_columns(Range block, std::span<const double> /*u*/,
                                  std::span<double> v) const {
  const Range own = columns_for(block);
  for (Index j = own.begin; j < own.end; ++j) {
    v[j] = std::min(v[j], lowest_slack(rows_, columns_.cloud()[j]));
  }
}

CoarseProblem PointCost::coarsen(std::span<const double> a, std::span<const double> b, Index rows,
                                 Index columns, Context& context) const {
  Centres x;
  Centres y;
  context.for_both_sides(
      this->rows(), this->columns(), [&] { x = centres_of_runs(rows_.cloud(), a, rows); },
      [&] { y = centres_of_runs(columns_.cloud(), b, columns); });
  const Norm norm = rows_.view().norm;
  return {std::make_unique<PointCost>(x.cloud, std::move(y.cloud), norm, context.isa),
          std::move(x.groups), std::move(y.groups),
          std::make_unique<PointCost>(x.cloud, columns_.cloud(), norm, context.isa)};
}

}  // namespace longgrain::ot
