// Branch and bound over a tree of points. A family of boxes, or a leaf, is a few vectors.
#include "ot/kernels/tree_search.hpp"

#include "base/vec.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::LONGGRAIN_ISA {
namespace {

using ot::kFanOut;
using ot::kLeafSize;
using ot::Norm;
using std::int64_t;
using std::uint64_t;
using V = Vec<double>;

constexpr int kWidth = kLanes<double>;

inline V magnitude(V x) { return max(x, -x); }

// What a bound allows for rounding, as a share of the numbers that it is made of.
inline double rounding_in(int64_t dimensions) {
  return 0x1p-50 * static_cast<double>(dimensions + 2);
}

// `Fixed` is the number of dimensions, or 0 if that is known only at run time.
template <Norm Kind, int Fixed>
class Geometry {
 public:
  Geometry(const ot::TreeView& tree, const double* point) : tree_(&tree), point_(point) {}

  // From the query to a vector of a leaf's points, in the same arithmetic as the scalar distance.
  [[nodiscard]] V distances(int64_t leaf, int lane) const {
    const double* points = tree_->points + (leaf * dimensions() * kLeafSize) + lane;
    V total{};
    for (int64_t c = 0; c < dimensions(); ++c) {
      const V step = load(points + (c * kLeafSize)) - point_[c];
      if constexpr (Kind == Norm::kCityblock) {
        total += magnitude(step);
      } else if constexpr (Kind == Norm::kChebyshev) {
        total = max(total, magnitude(step));
      } else {
        total += step * step;
      }
    }
    return Kind == Norm::kEuclidean ? square_root<double>(total) : total;
  }

  // For a vector of a family's boxes, a lower bound on distance - p, allowing for its own rounding.
  // The separable norms are minimised over the box exactly. The others lie above their tangents.
  [[nodiscard]] V bounds(const ot::TreeLevel& level, int64_t family, int lane) const {
    const int64_t first = (family * dimensions() * kFanOut) + lane;
    V length{};
    if constexpr (Kind == Norm::kEuclidean) {
      for (int64_t c = 0; c < dimensions(); ++c) {
        const V step = load(level.centre + first + (c * kFanOut)) - point_[c];
        length += step * step;
      }
      length = square_root<double>(length);
    }
    const V to_unit = length > 1e-140 ? 1 / length : V{};
    V total = length > 1e-140 ? length : V{};
    V size = length;
    V farthest{};
    for (int64_t c = 0; c < dimensions(); ++c) {
      const int64_t at = first + (c * kFanOut);
      const V step = load(level.centre + at) - point_[c];
      const V half = load(level.half_width + at);
      const V slope = load(level.slope + at);
      const V span = magnitude(step) + half;
      size += Kind == Norm::kSquared ? span * span : span;
      if constexpr (Kind == Norm::kSquared) {
        const V best = min(max((0.5 * slope) - step, -half), half);
        total += ((step + best) * (step + best)) - (slope * best);
      } else if constexpr (Kind == Norm::kCityblock) {
        const V kink = min(max(-step, -half), half);
        total += min(
            magnitude(step + kink) - (slope * kink),
            min(magnitude(step + half) - (slope * half), magnitude(step - half) + (slope * half)));
      } else if constexpr (Kind == Norm::kEuclidean) {
        total -= magnitude((step * to_unit) - slope) * half;
      } else {
        const V sign = step < 0 ? splat(-1.0) : splat(1.0);
        farthest =
            max(farthest, magnitude(step) + ((magnitude(slope) - magnitude(sign - slope)) * half));
        total -= magnitude(slope) * half;
      }
    }
    return ((total + farthest) - (rounding_in(dimensions()) * size)) -
           load(level.ceiling + (family * kFanOut) + lane);
  }

 private:
  [[nodiscard]] int64_t dimensions() const { return Fixed > 0 ? Fixed : tree_->dimensions; }

  const ot::TreeView* tree_;
  const double* point_;
};

template <class Shape>
class Search {
 public:
  Search(const ot::TreeView& tree, const ot::TreeQuery& query)
      : tree_(&tree),
        query_(query),
        shape_(tree, query.point),
        lowest_(query.wants_lowest ? kInfinity : -kInfinity),
        limit_(query.wanted > 0 ? query.limit : -kInfinity) {}

  ot::TreeFinds run() {
    descend(tree_->height - 1, 0);
    return {min(lowest_, settled_), count_};
  }

 private:
  // What distance - p must be under to matter.
  [[nodiscard]] double threshold() const {
    const double for_keys = query_.u + limit_;
    return max(lowest_, for_keys + (0x1p-50 * __builtin_fabs(for_keys)));
  }

  // Whether a box's bound will do in place of its points.
  [[nodiscard]] bool settles_for(int level, int64_t box, double bound) const {
    if (query_.hurried && level < opened_ / ot::kPatience) return true;
    if (query_.wanted > 0 && bound < query_.u && query_.u <= lowest_) return false;
    const double ceiling = tree_->levels[level].ceiling[box];
    const double size = __builtin_fabs(bound + ceiling) + __builtin_fabs(ceiling);
    return bound + (4 * rounding_in(tree_->dimensions) * size) >= threshold();
  }

  // The most promising box first, since what it holds rules out most of the others.
  void descend(int level, int64_t family) {
    double bounds[kFanOut];
    for (int lane = 0; lane < kFanOut; lane += kWidth) {
      store(bounds + lane, shape_.bounds(tree_->levels[level], family, lane));
    }
    for (;;) {
      V lowest = load(bounds);
      for (int lane = kWidth; lane < kFanOut; lane += kWidth)
        lowest = min(lowest, load(bounds + lane));
      const auto least = min_of_lanes<double>(lowest);
      if (!(least < threshold())) return;
      uint64_t higher = 0;
      for (int lane = 0; lane < kFanOut; lane += kWidth) {
        higher |= less_bits(splat(least), load(bounds + lane)) << lane;
      }
      const int child = __builtin_ctzll(~higher);
      bounds[child] = kInfinity;
      const int64_t box = (family * kFanOut) + child;
      if (opened_ >= ot::kPatience && settles_for(level, box, least)) {
        settled_ = min(settled_, least);
        continue;
      }
      ++opened_;
      if (level == 0) {
        scan(box);
      } else {
        descend(level - 1, box);
      }
    }
  }

  void scan(int64_t leaf) {
    double reduced[kLeafSize];
    V lowest = splat(kInfinity);
    uint64_t hits = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLeafSize; lane += kWidth) {
      const V slack =
          shape_.distances(leaf, lane) - load(tree_->potentials + (leaf * kLeafSize) + lane);
      lowest = min(lowest, slack);
      store(reduced + lane, slack - query_.u);
      hits |= less_bits(slack - query_.u, splat(limit_ + query_.jitter)) << lane;
    }
    lowest_ = min(lowest_, min_of_lanes<double>(lowest));
    for (; hits != 0; hits &= hits - 1) {
      const int lane = __builtin_ctzll(hits);
      offer(static_cast<std::int32_t>((leaf * kLeafSize) + lane), reduced[lane]);
    }
  }

  void offer(std::int32_t partner, double reduced) {
    const uint64_t mixed = (query_.seed ^ (partner * 0x9E3779B97F4A7C15)) * 0xD1342543DE82EF95;
    const double key = reduced - (query_.jitter * 0x1p-32 *
                                  static_cast<double>(static_cast<int64_t>(mixed >> 32)));
    if (!(key < limit_)) return;
    int at = count_ < query_.wanted ? count_++ : count_ - 1;
    for (; at > 0 && key < query_.keys[at - 1]; --at) {
      query_.keys[at] = query_.keys[at - 1];
      query_.partners[at] = query_.partners[at - 1];
    }
    query_.keys[at] = key;
    query_.partners[at] = partner;
    if (count_ == query_.wanted) limit_ = query_.keys[count_ - 1];
  }

  const ot::TreeView* tree_;
  ot::TreeQuery query_;
  Shape shape_;
  double lowest_;
  double limit_;
  double settled_ = kInfinity;
  int count_ = 0;
  int opened_ = 0;
};

template <class Shape>
struct Listing {
  const ot::TreeView* tree;
  Shape shape;
  double u;
  void (*found)(void*, std::int32_t, double);
  void* state;

  void descend(int level, int64_t family) const {
    uint64_t hits = 0;
    for (int lane = 0; lane < kFanOut; lane += kWidth) {
      hits |= less_bits(shape.bounds(tree->levels[level], family, lane), splat(u)) << lane;
    }
    for (; hits != 0; hits &= hits - 1) {
      const int64_t box = (family * kFanOut) + __builtin_ctzll(hits);
      if (level == 0) {
        scan(box);
      } else {
        descend(level - 1, box);
      }
    }
  }

  void scan(int64_t leaf) const {
    for (int lane = 0; lane < kLeafSize; lane += kWidth) {
      const int64_t first = (leaf * kLeafSize) + lane;
      const V distances = shape.distances(leaf, lane);
      for (uint64_t hits = less_bits(distances - load(tree->potentials + first), splat(u));
           hits != 0; hits &= hits - 1) {
        const int hit = __builtin_ctzll(hits);
        found(state, static_cast<std::int32_t>(first + hit), distances[hit]);
      }
    }
  }
};

template <Norm Kind, class Visit>
auto with_dimensions(const ot::TreeView& tree, const double* point, const Visit& visit) {
  if (tree.dimensions == 2) return visit(Geometry<Kind, 2>(tree, point));
  if (tree.dimensions == 3) return visit(Geometry<Kind, 3>(tree, point));
  return visit(Geometry<Kind, 0>(tree, point));
}

template <class Visit>
auto with_geometry(const ot::TreeView& tree, const double* point, const Visit& visit) {
  switch (tree.norm) {
    case Norm::kEuclidean:
      return with_dimensions<Norm::kEuclidean>(tree, point, visit);
    case Norm::kCityblock:
      return with_dimensions<Norm::kCityblock>(tree, point, visit);
    case Norm::kChebyshev:
      return with_dimensions<Norm::kChebyshev>(tree, point, visit);
    default:
      return with_dimensions<Norm::kSquared>(tree, point, visit);
  }
}

ot::TreeFinds search(const ot::TreeView& tree, const ot::TreeQuery& query) {
  return with_geometry(tree, query.point,
                       [&]<class Shape>(Shape) { return Search<Shape>(tree, query).run(); });
}

void list(const ot::TreeView& tree, const double* point, double u,
          void (*found)(void*, std::int32_t, double), void* state) {
  with_geometry(tree, point, [&]<class Shape>(Shape shape) {
    Listing<Shape>{&tree, shape, u, found, state}.descend(tree.height - 1, 0);
  });
}

}  // namespace

ot::TreeKernels tree_kernels() { return {search, list}; }

}  // namespace longgrain::LONGGRAIN_ISA
