// The emulator's queue does each piece of work at once.
#include <cstdlib>
#include <cstring>
#include <limits>
#include <mutex>

#include "base/text.hpp"
#include "emulator/emulator.hpp"
#include "emulator/memory.hpp"
#include "emulator/threads.hpp"

namespace longgrain::emulator {

Controls controls;
Counters counters;

namespace {

std::mutex turn;  // Of the one host thread that may use the memory, the counters and the fibers.
Memory memory;

void require_within_limits(const device::Launch& launch) {
  constexpr std::size_t kMostArgumentBytes = 4096;
  if (launch.threads < 1 || launch.threads > kMostThreads || launch.blocks < 1 ||
      launch.blocks > std::numeric_limits<int>::max() ||
      launch.arguments.size() > kMostArgumentBytes) {
    throw Fault(concat("a launch of ", launch.blocks, " blocks of ", launch.threads,
                       " threads with ", launch.arguments.size(),
                       " bytes of arguments is beyond CUDA's limits"));
  }
}

class EmulatedGraph final : public device::Graph {
 public:
  EmulatedGraph(device::Queue& queue, std::span<const device::Launch> launches)
      : queue_(&queue), launches_(launches.begin(), launches.end()) {}

  void replay() override {
    for (const device::Launch& launch : launches_) queue_->launch(launch);
  }

 private:
  device::Queue* queue_;
  std::vector<device::Launch> launches_;
};

class EmulatedQueue final : public device::Queue {
 public:
  explicit EmulatedQueue(int device) : device_(device) {}

  ~EmulatedQueue() override {
    const std::scoped_lock lock(turn);
    counters.leaks += memory.release_all(this);
  }

  [[nodiscard]] int multiprocessors() const override {
    return static_cast<int>(controls.multiprocessors);
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    const std::scoped_lock lock(turn);
    return memory.free_bytes(device_);
  }

  [[nodiscard]] int owner_of(const void* address) const override {
    const std::scoped_lock lock(turn);
    return memory.device_of(address);
  }

  [[nodiscard]] void* allocate(std::size_t bytes) override {
    const std::scoped_lock lock(turn);
    return memory.allocate(device_, bytes, this);
  }

  void release(void* address) noexcept override {
    const std::scoped_lock lock(turn);
    memory.release(address, this);
  }

  void fill(void* address, int byte, std::size_t bytes) override {
    const std::scoped_lock lock(turn);
    memory.require_device(device_, address, bytes, "the target of a fill");
    std::memset(address, byte, bytes);
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const std::scoped_lock lock(turn);
    memory.require_device(device_, to, bytes, "the target of an upload");
    memory.require_host(from, "the source of an upload");
    std::memcpy(to, from, bytes);
    counters.uploaded_bytes += static_cast<std::int64_t>(bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const std::scoped_lock lock(turn);
    memory.require_device(device_, from, bytes, "the source of a download");
    memory.require_host(to, "the target of a download");
    std::memcpy(to, from, bytes);
    counters.downloaded_bytes += static_cast<std::int64_t>(bytes);
  }

  void wait() override {}

  void launch(const device::Launch& launch) override {
    require_within_limits(launch);
    const std::scoped_lock lock(turn);
    ++counters.launches;
    run_grid(launch);
  }

  [[nodiscard]] std::unique_ptr<device::Graph> record(
      std::span<const device::Launch> launches) override {
    for (const device::Launch& launch : launches) require_within_limits(launch);
    return std::make_unique<EmulatedGraph>(*this, launches);
  }

 private:
  int device_;
};

}  // namespace

std::unique_ptr<device::Queue> open_queue(CudaDevice device) {
  if (device.index < 0 || device.index >= controls.devices) {
    reject("device is 'cuda:", device.index, "', but the number of GPUs is ", controls.devices);
  }
  const std::scoped_lock lock(turn);
  counters.last_device = device.index;
  counters.last_stream = device.stream;
  return std::make_unique<EmulatedQueue>(device.index);
}

void reset() {
  const char* seed = std::getenv("LONGGRAIN_EMULATOR_SEED");  // NOLINT(concurrency-mt-unsafe)
  set_seed(seed == nullptr ? 0 : std::strtoull(seed, nullptr, 10));
  const std::scoped_lock lock(turn);
  controls = {};
  counters = {};
}

void set_seed(std::uint64_t seed) {
  const std::scoped_lock lock(turn);
  seed_order(seed);
}

void* allocate(int device, std::size_t bytes) {
  const std::scoped_lock lock(turn);
  return memory.allocate(device, bytes, nullptr);
}

void release(void* address) {
  const std::scoped_lock lock(turn);
  memory.release(address, nullptr);
}

}  // namespace longgrain::emulator
