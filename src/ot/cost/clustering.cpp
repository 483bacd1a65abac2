#include "ot/cost/clustering.hpp"

#include <algorithm>
#include <span>

namespace longgrain::ot {
namespace {

using Features = std::array<float, kSketchSize>;

struct Member {
  float key;
  Node sketch;
};

class Splitter {
 public:
  explicit Splitter(const std::vector<Sketch>& sketches) : sketches_(sketches) {}

  void split(std::span<Member> members, Index count, Groups& groups) const {
    if (count == 1) {
      add_group(members, groups);
      return;
    }
    const int feature = widest_feature(members);
    for (Member& member : members) member.key = sketches_[member.sketch].features[feature];
    const Index middle = std::ssize(members) * (count / 2) / count;
    std::ranges::nth_element(members, members.begin() + middle, {}, &Member::key);
    split(members.first(middle), count / 2, groups);
    split(members.subspan(middle), count - (count / 2), groups);
  }

 private:
  [[nodiscard]] int widest_feature(std::span<const Member> members) const {
    constexpr Index kSample = 64;
    const Index stride = ceil_div(std::ssize(members), kSample);
    const Features& origin = sketches_[members[0].sketch].features;
    Features sum{};
    Features squares{};
    float count = 0;
    for (Index at = 0; at < std::ssize(members); at += stride, ++count) {
      const Features& features = sketches_[members[at].sketch].features;
      for (int k = 0; k < kSketchSize; ++k) {
        sum[k] += features[k] - origin[k];
        squares[k] += (features[k] - origin[k]) * (features[k] - origin[k]);
      }
    }
    for (int k = 0; k < kSketchSize; ++k) squares[k] -= sum[k] * sum[k] / count;
    return static_cast<int>(std::ranges::max_element(squares) - squares.begin());
  }

  // The member nearest to the centre of mass stands for the group.
  void add_group(std::span<Member> members, Groups& groups) const {
    double mass = 0;
    for (const Member& member : members) mass += sketches_[member.sketch].mass;
    Features centre{};
    for (const Member& member : members) {
      const Sketch& sketch = sketches_[member.sketch];
      const auto share = static_cast<float>(sketch.mass / mass);
      for (int k = 0; k < kSketchSize; ++k) centre[k] += share * sketch.features[k];
    }
    for (Member& member : members) {
      const Features& features = sketches_[member.sketch].features;
      member.key = 0;
      for (int k = 0; k < kSketchSize; ++k) {
        member.key += (features[k] - centre[k]) * (features[k] - centre[k]);
      }
    }
    const Member& nearest = *std::ranges::min_element(members, {}, &Member::key);
    groups.representatives.push_back(sketches_[nearest.sketch].node);
    groups.masses.push_back(mass);
  }

  std::span<const Sketch> sketches_;
};

}  // namespace

Groups cluster(const std::vector<Sketch>& sketches, Index count) {
  std::vector<Member> members(sketches.size());
  for (Node at = 0; at < std::ssize(members); ++at) members[at].sketch = at;
  Groups groups;
  Splitter(sketches).split(members, std::min(count, std::ssize(members)), groups);
  return groups;
}

}  // namespace longgrain::ot
