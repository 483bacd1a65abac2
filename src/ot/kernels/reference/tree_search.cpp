// The oracle for simd/tree_search.cpp: it looks at every point, and at no box. It adds no jitter.
#include "ot/kernels/tree_search.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ot/kernels/variants.hpp"
#include "ot/points/distance.hpp"

namespace longgrain::reference {
namespace {

using ot::kLeafSize;

double distance_to(const ot::TreeView& tree, const double* point, std::int32_t partner) {
  const double* leaf = tree.points + (partner / kLeafSize * tree.dimensions * kLeafSize);
  return ot::distance(tree.norm, {point, static_cast<std::size_t>(tree.dimensions)},
                      leaf + (partner % kLeafSize), kLeafSize);
}

ot::TreeFinds search(const ot::TreeView& tree, const ot::TreeQuery& query) {
  ot::TreeFinds finds{query.wants_lowest ? ot::kInfinity : -ot::kInfinity, 0};
  std::vector<std::pair<double, std::int32_t>> keys;
  for (std::int32_t partner = 0; partner < tree.leaves * kLeafSize; ++partner) {
    const double slack = distance_to(tree, query.point, partner) - tree.potentials[partner];
    finds.lowest = std::min(finds.lowest, slack);
    if (slack - query.u < query.limit) keys.emplace_back(slack - query.u, partner);
  }
  std::ranges::sort(keys);
  for (; finds.count < query.wanted && finds.count < std::ssize(keys); ++finds.count) {
    query.keys[finds.count] = keys[finds.count].first;
    query.partners[finds.count] = keys[finds.count].second;
  }
  return finds;
}

void list(const ot::TreeView& tree, const double* point, double u,
          void (*found)(void*, std::int32_t, double), void* state) {
  for (std::int32_t partner = 0; partner < tree.leaves * kLeafSize; ++partner) {
    const double distance = distance_to(tree, point, partner);
    if (distance - tree.potentials[partner] < u) found(state, partner, distance);
  }
}

}  // namespace

ot::TreeKernels tree_kernels() { return {search, list}; }

}  // namespace longgrain::reference
