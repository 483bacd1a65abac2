#include "ot/cost/passes.hpp"

#include <algorithm>
#include <utility>

namespace longgrain::ot {
namespace {

int parts_for(const CostSource& cost, const Context& context) {
  return cost.is_distant() ? 1 : context.parts_for_pass(cost.rows(), cost.columns());
}

// Each part keeps its own results for all columns, so a part needs enough rows to pay for them.
int parts_with_own_columns(const CostSource& cost, Index rows_per_part, const Context& context) {
  return std::min(parts_for(cost, context),
                  std::max(2, context.team.parts_for(cost.rows(), rows_per_part)));
}

}  // namespace

std::vector<double> row_transform(const CostSource& cost, std::span<const double> v,
                                  Context& context) {
  cost.prepare({Pass::kRowTransform, {}, v}, context);
  std::vector<double> u(cost.rows());
  context.sweep(parts_for(cost, context), cost.rows(), cost.columns(),
                [&](int, Range block) { cost.transform_rows(block, v, u); });
  return u;
}

std::vector<double> column_transform(const CostSource& cost, std::span<const double> u,
                                     Context& context) {
  cost.prepare({Pass::kColumnTransform, u, {}}, context);
  const int parts = parts_with_own_columns(cost, 64, context);
  std::vector<std::vector<double>> v(parts, std::vector<double>(cost.columns(), kInfinity));
  context.sweep(parts, cost.rows(), cost.columns(),
                [&](int part, Range block) { cost.transform_columns(block, u, v[part]); });
  for (int part = 1; part < parts; ++part) {
    for (Index j = 0; j < cost.columns(); ++j) v[0][j] = std::min(v[0][j], v[part][j]);
  }
  return std::move(v[0]);
}

Shortlisted shortlist(const CostSource& cost, const Potentials& potentials, PricingRequest request,
                      Context& context) {
  if (request.column_limits.empty()) request.column_limits.assign(cost.columns(), request.limit);
  cost.prepare({Pass::kPricing, potentials.u, potentials.v, &request}, context);
  const int parts = parts_with_own_columns(cost, 512, context);
  Shortlists rows(std::vector<double>(cost.rows(), request.limit), request.per_row);
  std::vector<Shortlists> columns;
  columns.reserve(parts);
  for (int part = 0; part < parts; ++part) {
    columns.emplace_back(request.column_limits, request.per_column);
  }
  std::vector<double> transform(cost.rows(), kAbsent);
  context.sweep(parts, cost.rows(), cost.columns(), [&](int part, Range block) {
    cost.price(block,
               {&potentials, request.jitter, request.seed, &rows, &columns[part], transform});
  });
  context.team.run(parts, [&](int part) {
    for (int other = 1; other < parts; ++other) {
      columns[0].absorb(columns[other], Range{0, cost.columns()}.piece(part, parts));
    }
  });
  return {std::move(rows), std::move(columns[0]), std::move(transform)};
}

Priced price(const CostSource& cost, const Potentials& potentials, PricingRequest request,
             Context& context) {
  auto [rows, columns, transform] = shortlist(cost, potentials, std::move(request), context);
  Priced priced{{}, std::move(transform)};
  priced.arcs.reserve(rows.size() + columns.size());
  columns.for_each([&](Node j, Node i) { priced.arcs.push_back({.row = i, .column = j}); });
  rows.for_each([&](Node i, Node j) { priced.arcs.push_back({.row = i, .column = j}); });
  return priced;
}

void require_support_memory(Index pairs) {
  constexpr double kBytesPerPair = 200;  // The working set, an iterate and a plan.
  require_memory(kBytesPerPair * static_cast<double>(pairs), "the support of the regularised plan",
                 "a weaker regulariser gives a sparser plan");
}

ListedPairs list_below(const CostSource& cost, std::span<const double> u, std::span<const double> v,
                       Context& context) {
  constexpr Index kPairsPerCheck = Index{1} << 20;
  const int parts = parts_for(cost, context);
  cost.prepare({Pass::kListing, u, v}, context);
  ListedPairs listed;
  listed.parts_.resize(parts);
  listed.places_.resize(cost.rows());
  context.sweep(parts, cost.rows(), cost.columns(), [&](int part, Range block) {
    PairList pairs = std::move(listed.parts_[part]);  // Off the cache line that the parts share.
    for (Index i = block.begin; i < block.end; ++i) {
      const Index before = std::ssize(pairs.columns);
      if (u[i] != kAbsent) cost.list_below(i, u[i], v, pairs);
      const Index after = std::ssize(pairs.columns);
      listed.places_[i] = {part, {before, after}};
      if (after / kPairsPerCheck == before / kPairsPerCheck) continue;
      require_support_memory(after * parts);
    }
    listed.parts_[part] = std::move(pairs);
  });
  for (const PairList& pairs : listed.parts_) listed.size_ += std::ssize(pairs.columns);
  return listed;
}

}  // namespace longgrain::ot
