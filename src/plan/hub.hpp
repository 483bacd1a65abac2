// The hub's model, which a build may lack.
#pragma once

#include "longgrain/plan/training.hpp"

namespace longgrain::plan {

// Workers and servers together. It is 0 in a build without the hub.
int most_hub_members();

// If the last worker that the step waits for computes for `job.compute_seconds`. The profile has
// only the workers.
double hub_step_seconds(const TrainingJob& job, const TrainingOptions& options, int servers,
                        const machine::Profile& profile);

}  // namespace longgrain::plan
