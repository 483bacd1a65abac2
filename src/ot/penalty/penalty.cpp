#include "ot/penalty/penalty.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/bucket_sort.hpp"
#include "base/summation.hpp"
#include "base/text.hpp"

namespace longgrain::ot {

// With X = total_mass * x, the objective is total_mass * (<C, x> + h(total_mass * x) / total_mass).
Penalty::Penalty(const Objective& objective, Shape inner, Index rows, double total_mass,
                 bool transposed)
    : inner_(inner),
      total_mass_(total_mass),
      quadratic_(objective.quadratic * total_mass),
      group_weight_(objective.group_lasso ? objective.group_lasso->weight : 0),
      capacities_(objective.capacities),
      custom_(objective.custom),
      order_(rows),
      group_(rows) {
  // The bound squares heights that are as large as the weights, or 2^-61 of them.
  for (const double weight : {quadratic_, group_weight_}) {
    if (weight > 1e150 || (weight > 0 && weight < 1e-120)) {
      reject(
          "reg has a weight whose squares would overflow or underflow float64; scale it and cost "
          "toward 1");
    }
  }
  if (transposed) {
    for (MatrixView<double>& limits : capacities_) limits = limits.transposed();
  }
  std::iota(order_.begin(), order_.end(), 0);
  if (objective.group_lasso) {
    const std::span<const std::int64_t> labels = objective.group_lasso->labels;
    std::ranges::sort(std::span(order_).first(inner.rows), {},
                      [&](Node row) { return std::pair(labels[row], row); });
    for (Index at = 1; at < inner.rows; ++at) {
      const bool is_new = labels[order_[at]] != labels[order_[at - 1]];
      group_[order_[at]] = group_[order_[at - 1]] + static_cast<Node>(is_new);
    }
  }
  if (rows > inner.rows) group_.back() = group_[order_[inner.rows - 1]] + 1;
}

Penalty Penalty::on_rows(std::span<const Node> new_rows, Index columns) const {
  Penalty smaller = *this;
  smaller.order_.clear();
  for (const Node row : order_) {
    if (new_rows[row] < 0) continue;
    smaller.order_.push_back(new_rows[row]);
    smaller.group_[new_rows[row]] = group_[row];
  }
  smaller.group_.resize(smaller.order_.size());
  const Index border = std::ssize(order_) - inner_.rows;
  smaller.inner_ = {std::ssize(smaller.order_) - border, columns - border};
  return smaller;
}

std::vector<Index> Penalty::group_ends() const {
  std::vector<Index> ends;
  for (Index at = 1; at < std::ssize(order_); ++at) {
    if (group(order_[at]) != group(order_[at - 1])) ends.push_back(at);
  }
  ends.push_back(std::ssize(order_));
  return ends;
}

double Penalty::value(std::span<const Arc> arcs) const {
  double sum = 0;
  while (!arcs.empty()) {
    const auto end = std::ranges::upper_bound(arcs, arcs.front().column, {}, &Arc::column);
    sum += column_value({arcs.begin(), end});
    arcs = {end, arcs.end()};
  }
  return sum;
}

double Penalty::column_value(std::span<const Arc> column) const {
  while (!column.empty() && !covers(column.back().row, column.back().column)) {
    column = column.first(column.size() - 1);
  }
  if (column.empty()) return 0;
  if (is_custom()) return custom_value(column);
  double sum = 0;
  for (auto arc = column.begin(); arc != column.end();) {
    double squares = 0;
    for (const Node own = group(arc->row); arc != column.end() && group(arc->row) == own; ++arc) {
      squares += arc->flow * arc->flow;
    }
    sum += (quadratic_ / 2 * squares) + (group_weight_ * std::sqrt(squares));
  }
  return sum;
}

double Penalty::value(std::span<const Shipment> plan, Units total_units) const {
  if (quadratic_ == 0 && !has_groups()) return 0;
  const Buckets<Shipment> columns =
      bucket_sort(plan, inner_.columns + 1, [](const Shipment& s) { return s.column; });
  const auto place = [this](const Arc& arc) { return std::pair(group(arc.row), arc.row); };
  AccurateSum sum;
  std::vector<Arc> arcs;
  for (Node j = 0; j < inner_.columns; ++j) {
    arcs.clear();
    for (const Shipment& shipment : columns[j]) {
      const double flow = static_cast<double>(shipment.units) / static_cast<double>(total_units);
      arcs.push_back({.row = shipment.row, .column = j, .flow = flow});
    }
    if (!std::ranges::is_sorted(arcs, {}, place)) std::ranges::sort(arcs, {}, place);
    std::size_t distinct = 0;
    for (const Arc& arc : arcs) {
      if (distinct > 0 && arcs[distinct - 1].row == arc.row) {
        arcs[distinct - 1].flow += arc.flow;
      } else {
        arcs[distinct++] = arc;
      }
    }
    sum.add(column_value(std::span(arcs).first(distinct)));
  }
  return sum.value();
}

double Penalty::custom_value(std::span<const Arc> column) const {
  std::vector<Node> rows;
  std::vector<double> x;
  for (const Arc& arc : column) {
    rows.push_back(arc.row);
    x.push_back(total_mass_ * arc.flow);
  }
  const double given = custom_->value({column.front().column, rows}, x);
  if (given < 0 || !std::isfinite(given)) {
    reject("the ColumnRegulariser's value is ", given, " in column ", column.front().column,
           ", but must be finite and at least 0");
  }
  return given / total_mass_;
}

void Penalty::custom_prox(ColumnRegulariser::Entries entries, std::span<double> x,
                          double step) const {
  for (double& entry : x) entry *= total_mass_;
  custom_->prox(entries, x, step * total_mass_);
  for (double& entry : x) {
    if (entry < 0 || !std::isfinite(entry)) {
      reject("the ColumnRegulariser's prox gave ", entry, " in column ", entries.column,
             ", but must give finite entries of at least 0");
    }
    entry /= total_mass_;
  }
}

double Penalty::custom_conjugate(ColumnRegulariser::Entries entries,
                                 std::span<const double> z) const {
  const double given = custom_->conjugate(entries, z);
  if (!(given >= 0)) {
    reject("the ColumnRegulariser's conjugate is ", given, " in column ", entries.column,
           ", but must be at least 0");
  }
  return given / total_mass_;
}

}  // namespace longgrain::ot
