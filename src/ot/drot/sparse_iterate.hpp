#pragma once

#include <algorithm>
#include <vector>

#include "base/aligned_vector.hpp"
#include "ot/drot/estimate.hpp"
#include "ot/drot/local_scales.hpp"
#include "ot/drot/movement.hpp"
#include "ot/kernels/kernels.hpp"
#include "ot/problem.hpp"
#include "ot/working_set.hpp"

namespace longgrain::ot {

struct StepSizes {
  double cost_scale = 1;
  double boldness = 0.25;  // Larger moves the plan faster and the potentials slower.
  double reach = 8;        // How far a potential may move, in units of cost_scale. Without a bound,
                           // they run away on a set that holds no feasible plan.
  bool local = false;      // Whether the steps follow LocalScales.

  void rebalance(const Movement& moved) {
    boldness = std::clamp(boldness * moved.rebalancing(0.5), 1e-8, 1e8);
  }
};

// Whether steps on this set run on the device that holds the costs. With fewer arcs, the host takes
// a step in the time of two launches.
inline bool steps_on_device(const Problem& problem, const WorkingSet& set) {
  return problem.cost->stream() != nullptr && set.arcs().size() >= std::size_t{1} << 14U;
}

// DROT on a working set, with a step for each arc and each node, and Halpern's acceleration. If
// the problem has a penalty, each column of the set must be in the penalty's order.
//
// It holds the change in the potentials and the reduced costs at the start, both in units of
// cost_scale, so float32 is enough however large the costs are beside their differences.
template <class T>
class SparseIterate {
 public:
  SparseIterate(const Problem& problem, const WorkingSet& set, const Potentials& potentials,
                StepSizes sizes, Context& context);

  // Takes `steps` steps, or as many as the monitor allows, all anchored at the current point.
  Movement run_epoch(Index steps);

  // Writes the flows to the set that this was built on, and adds the change to `potentials`.
  void store(WorkingSet& set, Potentials& potentials) const;

 private:
  struct Side {
    AlignedVector<T> potential, anchor, mass, step, image, reach;

    explicit Side(Index count)
        : potential(count), anchor(count), mass(count), step(count), image(count), reach(count) {}
    Nodes<T> view() {
      return {potential.data(), anchor.data(), mass.data(),
              step.data(),      image.data(),  reach.data()};
    }
    void set_up(Index at, double arc_steps, double root_of_scale, StepSizes sizes);
    [[nodiscard]] bool is_held_back() const;
  };

  void lay_out(const WorkingSet& set);
  void fill(const Problem& problem, const WorkingSet& set, const Potentials& potentials,
            StepSizes sizes, const LocalScales& scales);
  void fill_column(Index at, std::span<const Arc> column, const Potentials& potentials,
                   double factor, std::span<const double> row_factor, const LocalScales& scales);
  void fill_penalty(Index at, std::span<const Arc> column);
  SparseStep<T> whole_step();
  void step(T keep, bool keep_image);
  static void apply_custom_prox(const void* self, Index slice, T* image);

  Context* context_;
  Kernels<T> kernels_;
  device::Stream* stream_;  // Null on the CPU.
  const Penalty* penalty_;
  double cost_unit_;
  double mass_unit_;

  std::vector<Node> column_at_;  // Columns by falling degree, so that a slice needs little padding.
  std::vector<Index> start_;     // Of each slice.
  std::vector<Index> part_start_;  // The first slice of each part.
  AlignedVector<Node> row_;
  AlignedVector<T> cost_, step_, anchor_, x_, image_;
  Side rows_;
  Side columns_;
  AlignedVector<T> row_sums_;  // One array for each part.
  AlignedVector<T> link_, capacity_;
  AlignedVector<T> scratch_;  // The tallest slice, once for each part.
};

// One epoch on the estimate: in float32 at first, unless the `accuracy` wanted is beyond it.
Movement run_epoch(const Problem& problem, Estimate& estimate, StepSizes sizes, Index steps,
                   double accuracy, Context& context);

}  // namespace longgrain::ot
