// The memory that a member's steps take, so that a shortage is told before they begin.
#pragma once

#include <optional>
#include <string>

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

  double model_bytes_;
  double wire_share_;  // Of a gradient's bytes, as it travels.
  bool has_parameters_;
  double kept_share_;    // Of the optimizer's state, which this worker holds as owner or replica.
  int new_moments_ = 0;  // Arrays that the step allocates for a chunk that it keeps.
  double pushed_bytes_ = 0;
  double held_ = 0;             // What the largest step so far took. Its blocks are used again.
  std::optional<double> room_;  // What was free when this step outgrew that.
};

// A warning, if a dedicated server's share may not fit in `room` bytes. It cannot be sure, since
// it does not yet know the optimizer, or which tensors are frozen.
std::optional<std::string> server_shortage(const Job& job, double room);

}  // namespace longgrain::hub
