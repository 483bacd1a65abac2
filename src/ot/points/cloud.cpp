#include "ot/points/cloud.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace longgrain::ot {
namespace {

struct Member {
  double key;
  Node point;

  // Ties go by number, so that a grid splits into whole blocks.
  bool operator<(const Member& other) const {
    return std::pair(key, point) < std::pair(other.key, other.point);
  }
};

Index widest_axis(const Cloud& cloud, std::span<const Member> members) {
  constexpr Index kSample = 61;  // A prime, so as not to fall in step with a grid.
  const Index stride = ceil_div(std::ssize(members), kSample);
  Index widest = 0;
  double most = -1;
  for (Index axis = 0; axis < cloud.dimensions; ++axis) {
    double low = kInfinity;
    double high = -kInfinity;
    for (Index at = 0; at < std::ssize(members); at += stride) {
      low = std::min(low, cloud[members[at].point][axis]);
      high = std::max(high, cloud[members[at].point][axis]);
    }
    if (high - low > most) widest = axis;
    most = std::max(most, high - low);
  }
  return widest;
}

void split(const Cloud& cloud, std::span<Member> members) {
  constexpr std::size_t kSmallestRun = 4;
  if (members.size() <= kSmallestRun) return;
  const Index axis = widest_axis(cloud, members);
  for (Member& member : members) member.key = cloud[member.point][axis];
  const auto left = static_cast<Index>(std::bit_floor(members.size() - 1));
  std::nth_element(members.begin(), members.begin() + left, members.end());
  split(cloud, members.first(left));
  split(cloud, members.subspan(left));
}

}  // namespace

Cloud Cloud::subset(std::span<const Node> points) const {
  Cloud chosen{dimensions, {}};
  chosen.coordinates.reserve(points.size() * dimensions);
  for (const Node point : points) {
    chosen.coordinates.insert(chosen.coordinates.end(), (*this)[point].begin(),
                              (*this)[point].end());
  }
  return chosen;
}

std::vector<Node> spatial_order(const Cloud& cloud, std::span<const double> masses) {
  std::vector<Node> order;
  for (const bool has_mass : {true, false}) {
    std::vector<Member> members;
    for (Node point = 0; point < cloud.size(); ++point) {
      if ((masses[point] > 0) == has_mass) members.push_back({0, point});
    }
    split(cloud, members);
    for (const Member& member : members) order.push_back(member.point);
  }
  return order;
}

}  // namespace longgrain::ot
