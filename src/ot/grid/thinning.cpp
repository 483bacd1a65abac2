#include "ot/grid/thinning.hpp"

#include "base/bucket_sort.hpp"

namespace longgrain::ot {

std::optional<Thinning> Thinning::of(const Lattice& fine) {
  Index finest = 0;
  double least = kInfinity;
  for (Index axis = 0; axis < fine.dimensions(); ++axis) {
    const std::vector<double>& positions = fine.axes[axis];
    if (positions.size() <= 2 || positions[1] - positions[0] >= least) continue;
    finest = axis;
    least = positions[1] - positions[0];
  }
  return least < kInfinity ? std::optional(Thinning(fine, finest)) : std::nullopt;
}

Thinning::Thinning(const Lattice& fine, Index axis)
    : coarse_(fine),
      positions_(fine.axes[axis]),
      stride_(fine.stride(axis)),
      slabs_(fine.size() / fine.stride(axis - 1)) {
  std::vector<double>& kept = coarse_.axes[axis];
  kept.resize((positions_.size() / 2) + 1);
  for (std::size_t at = 0; at + 1 < kept.size(); ++at) kept[at] = positions_[2 * at];
  kept.back() = positions_.back();
}

template <class Visit>
void Thinning::for_each_share(const Visit& visit) const {
  const Index length = std::ssize(positions_);
  for (Index slab = 0; slab < slabs_; ++slab) {
    for (Index at = 0; at < length; ++at) {
      const Index fine = ((slab * length) + at) * stride_;
      const Index above = ((slab * ((length / 2) + 1)) + ((at + 1) / 2)) * stride_;
      if (at % 2 == 0 || at + 1 == length) {
        for (Index lane = 0; lane < stride_; ++lane) visit(fine + lane, above + lane, 1.0);
        continue;
      }
      const double width = positions_[at + 1] - positions_[at - 1];
      const double share = width > 0 ? (positions_[at] - positions_[at - 1]) / width : 0.5;
      for (Index lane = 0; lane < stride_; ++lane) {
        visit(fine + lane, above + lane, share);
        visit(fine + lane, above - stride_ + lane, 1 - share);
      }
    }
  }
}

std::vector<double> Thinning::add_up(std::span<const double> fine) const {
  std::vector<double> sums(coarse_.size());
  for_each_share([&](Index from, Index to, double share) { sums[to] += share * fine[from]; });
  return sums;
}

std::vector<double> Thinning::interpolate(std::span<const double> coarse) const {
  std::vector<double> values(slabs_ * positions_.size() * stride_);
  for_each_share([&](Index to, Index from, double share) { values[to] += share * coarse[from]; });
  return values;
}

std::vector<Groups::Member> Thinning::share_out(std::span<const Groups::Member> fine) const {
  const Buckets<Groups::Member> of_cell =
      bucket_sort(fine, slabs_ * std::ssize(positions_) * stride_,
                  [](const Groups::Member& member) { return member.group; });
  std::vector<Groups::Member> members;
  for_each_share([&](Index from, Index to, double share) {
    for (const Groups::Member& member : of_cell[from]) {
      members.push_back({member.node, static_cast<Node>(to), share * member.mass});
    }
  });
  return members;
}

std::vector<Node> Thinning::pick(std::span<const Node> fine) const {
  std::vector<Node> picked(coarse_.size());
  for_each_share([&](Index from, Index to, double share) {
    if (share == 1) picked[to] = fine[from];
  });
  return picked;
}

}  // namespace longgrain::ot
