// The memory that a worker's steps take, so that one which cannot fit is refused before it begins.
#pragma once

#include <optional>

#include "hub/messages.hpp"
#include "hub/view.hpp"

namespace longgrain::hub {

// It counts only the tensors that are pushed, since a frozen one costs no more than its values.
// The first three calls throw OutOfMemory, and change nothing, if the step would not fit.
class Footprint {
 public:
  explicit Footprint(const Job& job);

  void add_call(const Call& call, bool first_step);
  void add_gradient(double bytes);
  void end_step();
  void discard() { pushed_bytes_ = 0; }

 private:
  [[nodiscard]] double copies(int new_moments) const;
  void require(double bytes, int new_moments);

  double model_bytes_ = 0;
  double wire_share_;  // Of a gradient's bytes, as it travels.
  bool has_parameters_;
  double kept_share_;    // Of the optimizer's state, which this worker holds as owner or replica.
  int new_moments_ = 0;  // Arrays that the step allocates for a chunk that it keeps.
  double pushed_bytes_ = 0;
  double held_ = 0;             // What the largest step so far took. Its blocks are used again.
  std::optional<double> room_;  // What was free when this step outgrew that.
};

}  // namespace longgrain::hub
