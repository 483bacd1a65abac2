#include "longgrain/base/summary.hpp"

namespace longgrain {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::kOptimal:
      return "optimal";
    case Status::kConverged:
      return "converged";
    case Status::kIterationLimit:
      return "iteration_limit";
    case Status::kTimeLimit:
      return "time_limit";
  }
  return "unknown";
}

}  // namespace longgrain
