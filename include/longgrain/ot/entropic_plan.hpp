#pragma once

namespace longgrain::ot {

/// A dense plan, held as the few vectors that form it from the costs.
struct EntropicPlan {
  double eps = 0;
};

}  // namespace longgrain::ot
