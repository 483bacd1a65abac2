#include <set>

#include "longgrain/hub/model.hpp"
#include "plan/hub.hpp"

namespace longgrain::plan {
namespace {

// Each on a node of its own, and dealt to the racks in turn.
machine::Profile with_servers(machine::Profile profile, int servers) {
  std::vector<machine::Place>& places = profile.network.places;
  std::set<int> distinct;
  for (const machine::Place& place : places) distinct.insert(place.rack);
  const std::vector<int> racks(distinct.begin(), distinct.end());
  for (int server = 0; server < servers; ++server) {
    places.push_back({static_cast<int>(places.size()), racks[server % racks.size()]});
  }
  return profile;
}

}  // namespace

int most_hub_members() { return hub::kMaxMembers; }

double hub_step_seconds(const TrainingJob& job, const TrainingOptions& options, int servers,
                        const machine::Profile& profile) {
  const hub::Workload workload{.model_bytes = job.model_bytes,
                               .compute_seconds = job.compute_seconds,
                               .backward_share = job.backward_share,
                               .tensors = job.tensors,
                               .sum_only = options.sum_only};
  const hub::JobOptions settings{
      .workers = profile.network.ranks(),
      .servers = servers,
      .wire = options.bfloat16 ? hub::Wire::kBfloat16 : hub::Wire::kExact,
      .replicate = options.replicate};
  return hub::predict(workload, settings, with_servers(profile, servers)).step_seconds +
         (options.sum_only ? job.update_seconds : 0);
}

}  // namespace longgrain::plan
