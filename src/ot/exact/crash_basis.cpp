#include "ot/exact/crash_basis.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include "base/bucket_sort.hpp"
#include "base/disjoint_sets.hpp"

namespace longgrain::ot {
namespace {

// The arcs with flow, heaviest first to within a few percent: a counting sort on the float's bits.
std::vector<const Arc*> heaviest_first(std::span<const Arc> arcs) {
  constexpr std::uint32_t kBuckets = 512;  // 16 to an octave, down from a flow of 1.
  const auto rank = [](double flow) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::clamp(flow, 0.0, 1.0))) >> 19U;
  };
  const auto bucket = [&](const Arc* arc) {
    return std::min(rank(1) - rank(arc->flow), kBuckets - 1);
  };
  std::vector<const Arc*> used;
  for (const Arc& arc : arcs) {
    if (arc.flow > 0) used.push_back(&arc);
  }
  return bucket_sort<const Arc*>(used, kBuckets, bucket).items;
}

// Each shipment uses up one of its ends, which becomes the child of the other. That cannot close a
// cycle, and leaves spare mass only at the top of each tree.
class ForestBuilder {
 public:
  explicit ForestBuilder(const Masses& masses)
      : rows_(static_cast<Node>(masses.rows.units.size())),
        root_(rows_ + static_cast<Node>(masses.columns.units.size())) {
    links_.reserve(root_);
    for (const Units units : masses.rows.units) links_.push_back({root_, units});
    for (const Units units : masses.columns.units) links_.push_back({root_, units});
  }

  void ship(const Arc& arc) {
    Link& row = links_[arc.row];
    Link& column = links_[rows_ + arc.column];
    if (row.parent != root_ || column.parent != root_) return;
    if (column.flow <= row.flow) {  // On a tie the row stays, since its arc may be empty.
      row.flow -= column.flow;
      column = {arc.row, column.flow, arc.cost};
    } else {
      column.flow -= row.flow;
      row = {rows_ + arc.column, row.flow, arc.cost};
    }
  }

  std::vector<Link> finish() { return std::move(links_); }

 private:
  Node rows_;
  Node root_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Link> crash_basis(const Masses& masses, const Estimate& estimate) {
  const auto rows = static_cast<Node>(estimate.set.rows());
  const Index nodes = rows + estimate.set.columns();
  const std::vector<const Arc*> used = heaviest_first(estimate.set.arcs());

  // The heaviest spanning forest. A node's arcs are XORed together, so a leaf knows its only one.
  DisjointSets trees(nodes);
  std::vector<Node> degree(nodes);
  std::vector<std::size_t> incident(nodes);
  for (std::size_t at = 0; at < used.size(); ++at) {
    if (!trees.unite(used[at]->row, rows + used[at]->column)) continue;
    for (const Node end : {used[at]->row, rows + used[at]->column}) {
      ++degree[end];
      incident[end] ^= at;
    }
  }

  // Shipping from the leaves inward moves as much mass as the forest can carry.
  ForestBuilder builder(masses);
  for (Node start = 0; start < nodes; ++start) {
    for (Node leaf = start; leaf <= start && degree[leaf] == 1;) {
      const std::size_t at = incident[leaf];
      builder.ship(*used[at]);
      degree[leaf] = 0;
      leaf = leaf < rows ? rows + used[at]->column : used[at]->row;
      --degree[leaf];
      incident[leaf] ^= at;
    }
  }
  for (const Arc* arc : used) builder.ship(*arc);
  return builder.finish();
}

}  // namespace longgrain::ot
