#include "machine/inventory.hpp"

#include <dlfcn.h>

#include <array>
#include <fstream>
#include <map>
#include <string>

namespace longgrain::machine {
namespace {

// It stays loaded, since the driver's threads outlive our calls.
void* cuda_driver() {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver;
}

// Whether the driver has this function, and it succeeded.
template <class... Arguments>
bool ask(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(cuda_driver(), name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

std::vector<double> read_caches(const std::filesystem::path& folder) {
  std::map<int, double> by_level;
  for (int index = 0;; ++index) {
    const std::filesystem::path cache = folder / ("index" + std::to_string(index));
    std::string type;
    if (!(std::ifstream(cache / "type") >> type)) break;
    int level = 0;
    double kibibytes = 0;
    std::ifstream(cache / "level") >> level;
    std::ifstream(cache / "size") >> kibibytes;
    if (type != "Instruction" && kibibytes > 0) by_level[level] = 1024 * kibibytes;
  }
  std::vector<double> sizes;
  sizes.reserve(by_level.size());
  for (const auto& [level, bytes] : by_level) sizes.push_back(bytes);
  return sizes;
}

std::optional<Gpu> find_gpu() {
  // Of CUdevice_attribute.
  constexpr int kMultiprocessors = 16;
  constexpr int kMemoryKilohertz = 36;
  constexpr int kBusBits = 37;

  Gpu gpu;
  int device = 0;
  std::array<char, 128> name{};
  std::size_t bytes = 0;
  const bool found =
      cuda_driver() != nullptr && ask("cuInit", 0U) && ask("cuDeviceGetCount", &gpu.count) &&
      gpu.count > 0 && ask("cuDeviceGet", &device, 0) &&
      ask("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device) &&
      ask("cuDeviceTotalMem_v2", &bytes, device);
  if (!found) return std::nullopt;
  const auto attribute = [&](int which) {
    int value = 0;
    return ask("cuDeviceGetAttribute", &value, which, device) ? value : 0;
  };
  gpu.name = name.data();
  gpu.multiprocessors = attribute(kMultiprocessors);
  gpu.memory_bytes = static_cast<double>(bytes);
  const double transfers = 2e3 * attribute(kMemoryKilohertz);  // Two in each cycle.
  const double bandwidth = transfers * attribute(kBusBits) / 8;
  if (bandwidth > 0) gpu.memory_bandwidth = bandwidth;
  return gpu;
}

}  // namespace longgrain::machine
