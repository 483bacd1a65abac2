// A back end for tests, which runs the kernels' own source on the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "device/runtime.hpp"

namespace longgrain::emulator {

constexpr int kMostThreads = 1024;

// Something that CUDA forbids or leaves undefined.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// With the library's kernels.
const device::Backend& backend();

// Its `open`, for a back end with other kernels.
std::unique_ptr<device::Queue> open_queue(CudaDevice device);

// Tests may change these while no solve runs.
struct Controls {
  std::int64_t devices = 2;
  std::int64_t multiprocessors = 2;
  std::int64_t memory_bytes = std::int64_t{1} << 32;  // Of each device.
  std::int64_t wrong_answers = 0;  // Unless 0, shuffles get floating-point values wrong.
};
extern Controls controls;

struct Counters {
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;
  std::int64_t launches = 0;
  std::int64_t peak_bytes = 0;  // The most that one device has held.
  std::int64_t leaks = 0;       // Allocations that outlived their queue.
  std::int64_t last_device = -1;
  void* last_stream = nullptr;  // As of the last queue opened.
};
extern Counters counters;

// Restores the controls, the counters and the seed, which is LONGGRAIN_EMULATOR_SEED or else 0.
void reset();

// Decides the order in which blocks and threads run.
void set_seed(std::uint64_t seed);

// Memory that no queue owns, such as a caller's matrix. The host may fill it directly.
[[nodiscard]] void* allocate(int device, std::size_t bytes);
void release(void* address);

}  // namespace longgrain::emulator
