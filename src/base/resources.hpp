// What this process may use, which in a container is less than what the machine has.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace longgrain {

// The cores in the affinity mask, capped by the cgroup's CPU quota.
int available_cores();

// What can still be allocated, under the limits of the system, the cgroup and the process. So many
// `sharers` divide the first two among them.
double available_bytes(int sharers = 1);

constexpr double kTooFewBytesToCheck = 0x1p25;  // Asking the system takes longer than using them.

// Throws OutOfMemory unless `bytes` more can be allocated. The message reads
// "<what> needs 12 GiB, but 3 GiB is available; <way_out>".
void require_memory(double bytes, std::string_view what, std::string_view way_out, int sharers = 1);

std::string describe_bytes(double bytes);  // Such as "1.25 GiB".

struct CgroupLimits {
  std::optional<double> cores;
  std::optional<double> free_bytes;
};

// The tightest limits of the group at `group` under `mount` and of its ancestors, v1 or v2.
CgroupLimits read_cgroup_limits(const std::filesystem::path& mount, std::filesystem::path group);

}  // namespace longgrain
