#pragma once

#include <span>
#include <vector>

#include "base/aligned_vector.hpp"
#include "base/context.hpp"
#include "ot/kernels/tree_search.hpp"
#include "ot/points/cloud.hpp"

namespace longgrain::ot {

// Owns what a TreeView shows. The cloud should be in spatial order, or the boxes will be wide.
class PointTree {
 public:
  PointTree(Cloud cloud, Norm norm);
  PointTree(const PointTree&) = delete;
  PointTree(PointTree&&) = delete;
  PointTree& operator=(const PointTree&) = delete;
  PointTree& operator=(PointTree&&) = delete;
  ~PointTree() = default;

  [[nodiscard]] const Cloud& cloud() const { return cloud_; }
  [[nodiscard]] const TreeView& view() const { return view_; }

  // Gives the points these potentials, and fits each box's ceiling over them.
  void set_potentials(std::span<const double> potentials, Context& context);

 private:
  struct Level {
    Index points_per_box;
    Index boxes;
    AlignedVector<double> centre, half_width, slope, ceiling;
  };

  [[nodiscard]] Range points_in(const Level& level, Index box) const;
  [[nodiscard]] Index place(Index box, Index axis) const {
    return (((box / kFanOut * cloud_.dimensions) + axis) * kFanOut) + (box % kFanOut);
  }
  void measure_box(Level& level, Index box) const;
  template <int Dimensions>
  void fit_box(Level& level, Index box) const;

  Cloud cloud_;
  AlignedVector<double> blocked_;
  AlignedVector<double> potentials_;
  std::vector<Level> levels_;
  TreeView view_;
};

}  // namespace longgrain::ot
