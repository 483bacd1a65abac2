#include "base/resources.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

#include "base/text.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain {
namespace {

namespace fs = std::filesystem;

// The number at `position` in a file of numbers. "max" and -1 both mean no limit.
std::optional<double> read_number(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  double number = -1;
  for (int field = 0; field <= position; ++field) stream >> number;
  return stream && number >= 0 ? std::optional(number) : std::nullopt;
}

// The number after `key` in a file of "key number" lines.
std::optional<double> read_field(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  double number = 0;
  for (std::string word; stream >> word;) {
    if (word == key && stream >> number) return number;
  }
  return std::nullopt;
}

void tighten(std::optional<double>& limit, std::optional<double> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<double> quota(std::optional<double> runtime, std::optional<double> period) {
  return runtime && period && *period > 0 ? std::optional(*runtime / *period) : std::nullopt;
}

// File pages count as used, but the kernel gives them up on demand.
std::optional<double> headroom(const fs::path& folder, const char* limit_file,
                               const char* usage_file) {
  const auto limit = read_number(folder / limit_file);
  if (!limit) return std::nullopt;
  const double cache = read_field(folder / "memory.stat", "inactive_file").value_or(0) +
                       read_field(folder / "memory.stat", "active_file").value_or(0);
  return *limit - read_number(folder / usage_file).value_or(0) + cache;
}

CgroupLimits own_cgroup_limits() {
  CgroupLimits limits;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // id:controllers:path
    const auto path = line.find(":/");
    const bool relevant =
        line.starts_with("0::") || line.find("cpu") < path || line.find("memory") < path;
    if (path == std::string::npos || !relevant) continue;
    const CgroupLimits found = read_cgroup_limits("/sys/fs/cgroup", line.substr(path + 2));
    tighten(limits.cores, found.cores);
    tighten(limits.free_bytes, found.free_bytes);
  }
  return limits;
}

}  // namespace

double available_bytes(int sharers) {
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  std::optional<double> bytes = page * static_cast<double>(sysconf(_SC_PHYS_PAGES));
  if (const auto kibibytes = read_field("/proc/meminfo", "MemAvailable:")) {
    constexpr double kUsable = 0.95;  // It is an estimate, and a process that takes all is killed.
    bytes = kUsable * (*kibibytes + read_field("/proc/meminfo", "SwapFree:").value_or(0)) * 1024;
  }
  tighten(bytes, own_cgroup_limits().free_bytes);
  bytes = bytes.value_or(0) / sharers;
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
    const double mapped = page * read_number("/proc/self/statm").value_or(0);
    tighten(bytes, static_cast<double>(address_space.rlim_cur) - mapped);
  }
  return std::max(bytes.value_or(0), 0.0);
}

std::string describe_bytes(double bytes) {
  if (bytes < 0x1p17) return concat(static_cast<int>(std::ceil(bytes)), " bytes");
  const bool small = bytes < 0x1p26;
  return concat(std::round(bytes / (small ? 0x1p20 : 0x1p30) * 100) / 100, small ? " MiB" : " GiB");
}

CgroupLimits read_cgroup_limits(const fs::path& mount, fs::path group) {
  CgroupLimits limits;
  for (;; group = group.parent_path()) {
    const fs::path unified = mount / group;
    const fs::path cpu = mount / "cpu" / group;
    tighten(limits.cores,
            quota(read_number(unified / "cpu.max"), read_number(unified / "cpu.max", 1)));
    tighten(limits.cores,
            quota(read_number(cpu / "cpu.cfs_quota_us"), read_number(cpu / "cpu.cfs_period_us")));
    tighten(limits.free_bytes, headroom(unified, "memory.max", "memory.current"));
    tighten(limits.free_bytes,
            headroom(mount / "memory" / group, "memory.limit_in_bytes", "memory.usage_in_bytes"));
    if (!group.has_relative_path()) return limits;
  }
}

int available_cores() {
  // Reading the quota takes longer than a small solve, so it is kept. An atomic, because a
  // guarded static could be left locked in a forked child.
  static std::atomic<int> quota_cores{0};
  if (quota_cores.load() == 0) {
    const double cores = own_cgroup_limits().cores.value_or(std::numeric_limits<int>::max());
    quota_cores.store(std::max(1, static_cast<int>(std::ceil(cores))));
  }
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) {
    return std::clamp(CPU_COUNT(&mask), 1, quota_cores.load());
  }
#endif
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, quota_cores.load());
}

void require_memory(double bytes, std::string_view what, std::string_view way_out, int sharers) {
  if (bytes * sharers < kTooFewBytesToCheck) return;
  const double available = available_bytes(sharers);
  if (bytes > available) {
    throw OutOfMemory(concat(
        what, " needs ", describe_bytes(bytes), ", but ", describe_bytes(available),
        " is available", sharers > 1 ? concat(" to each of the node's ", sharers, " ranks") : "",
        "; ", way_out));
  }
}

}  // namespace longgrain
