#include <stdexcept>

#include "plan/hub.hpp"

namespace longgrain::plan {

int most_hub_members() { return 0; }

double hub_step_seconds(const TrainingJob& /*job*/, const TrainingOptions& /*options*/,
                        int /*servers*/, const machine::Profile& /*profile*/) {
  throw std::logic_error("longgrain was built without the hub");
}

}  // namespace longgrain::plan
