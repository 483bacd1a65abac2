#include "ot/entropic/merged_side.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ot/entropic/certificate.hpp"
#include "ot/entropic/derivatives.hpp"
#include "ot/entropic/point_rows.hpp"
#include "ot/points/distinct_points.hpp"
#include "ot/points/renumbering.hpp"

namespace longgrain::ot::entropic {
namespace {

// An extra entry of the plan becomes one for each pair of members, so this bounds their memory.
constexpr std::size_t kLargestGroup = 32;

// Gives each point its group's value, and the empty ones 0. Passes over an empty vector.
void spread(std::vector<double>& values, const MergedSide& merged, Index count) {
  if (values.empty()) return;
  std::vector<double> by_point(count);
  for (std::size_t k = 0; k < values.size(); ++k) {
    for (const auto& member : merged.groups[k]) by_point[member.point] = values[k];
  }
  values = std::move(by_point);
}

void spread_shifts(std::vector<double>& shifts, const MergedSide& merged, Index count, double eps) {
  spread(shifts, merged, count);
  for (const auto& group : merged.groups) {
    for (const auto& [point, part] : group) shifts[point] += eps * std::log(part);
  }
  for (const Node point : merged.empty) shifts[point] = -kInfinity;
}

void expand_plan(EntropicPlan& plan, const MergedSide& rows, const MergedSide& columns, Index m,
                 Index n) {
  for (auto* values : {&plan.u, &plan.row_offset}) spread(*values, rows, m);
  for (auto* values : {&plan.v, &plan.column_offset}) spread(*values, columns, n);
  spread_shifts(plan.row_shift, rows, m, plan.eps);
  spread_shifts(plan.column_shift, columns, n, plan.eps);
  for (const EntropicPlan::Entry& entry : std::exchange(plan.extra, {})) {
    for (const auto& row : rows.groups[entry.row]) {
      for (const auto& column : columns.groups[entry.column]) {
        plan.extra.push_back({row.point, column.point, entry.share * row.part * column.part});
      }
    }
  }
  std::ranges::sort(plan.extra, {}, &EntropicPlan::Entry::row);
}

// A side of a partial problem that moves all its mass has its highest potential at 0.
void lower_to_zero(std::vector<double>& potentials, double& mass_price) {
  const double top = std::ranges::max(potentials);
  if (top <= 0) return;
  for (double& potential : potentials) potential = rounded_down(Wide{potential} += -top);
  mass_price = rounded_down(Wide{mass_price} += top);
}

}  // namespace

MergedSide::MergedSide(const Cloud& all_points, const Side& whole) : side(whole) {
  const Classes classes = find_classes(all_points, whole.share);
  std::vector<Node> open_group(classes.first_members.size(), kLeftOut);
  std::vector<Node> leaders;
  for (Node point = 0; point < whole.size(); ++point) {
    if (classes.class_of[point] == kLeftOut) {
      empty.push_back(point);
      continue;
    }
    Node& group = open_group[classes.class_of[point]];
    if (group == kLeftOut || groups[group].size() == kLargestGroup) {
      group = static_cast<Node>(groups.size());
      groups.emplace_back();
      leaders.push_back(point);
    }
    groups[group].push_back({point, whole.share[point]});
  }
  points = all_points.subset(leaders);
  side.potential = in_order<Wide>(whole.potential, leaders);
  for (auto* values : {&side.share, &side.log_share, &side.log_ratio}) {
    values->resize(groups.size());
  }
  for (std::size_t k = 0; k < groups.size(); ++k) {
    AccurateSum share;
    for (const Member& member : groups[k]) share.add(member.part);
    side.share[k] = share.value();
    side.log_share[k] = std::log(side.share[k]);
    for (Member& member : groups[k]) member.part /= side.share[k];
  }
}

void expand(Result& result, const MergedSide& rows, const MergedSide& columns,
            const CloudPair& clouds, double eps, bool partial, Context& context) {
  if (!result.entropic_plan) return;
  eps = std::max(eps, kLeastEps);
  // An empty point's potential is its best response to the groups of the other side.
  const auto for_all = [&](const Cloud& cloud, const MergedSide& own, std::vector<double> values,
                           const MergedSide& other, const std::vector<double>& partners) {
    spread(values, own, cloud.size());
    if (own.empty.empty()) return values;
    const CloudPair pairs{cloud.subset(own.empty), other.points, clouds.norm};
    const std::vector<double> minima =
        soft_minima(rows_of(pairs, context.isa), partners, other.side.share, eps, context);
    for (std::size_t k = 0; k < minima.size(); ++k) {
      const double exact = (minima[k] - result.mass_price) - (eps * other.side.log_total);
      values[own.empty[k]] =
          own.side.capped ? std::min(exact, 0.0) : own.side.response(eps) * exact;
    }
    return values;
  };
  std::vector<double> u = for_all(clouds.x, rows, result.u, columns, result.v);
  result.v = for_all(clouds.y, columns, result.v, rows, result.u);
  result.u = std::move(u);
  if (partial) {
    lower_to_zero(result.u, result.mass_price);
    lower_to_zero(result.v, result.mass_price);
  }
  expand_plan(*result.entropic_plan, rows, columns, clouds.x.size(), clouds.y.size());
}

}  // namespace longgrain::ot::entropic
