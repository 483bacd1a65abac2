// What the system says of its hardware. Nothing here is timed.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "longgrain/machine/profile.hpp"

namespace longgrain::machine {

// The sizes of a core's data caches, nearest first. Empty if the system does not say.
std::vector<double> read_caches(
    const std::filesystem::path& folder = "/sys/devices/system/cpu/cpu0/cache");

// Asks the driver, so it works in a build without CUDA. No context is made on any device.
std::optional<Gpu> find_gpu();

}  // namespace longgrain::machine
