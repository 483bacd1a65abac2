#include "device/cuda_runtime.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::device {
namespace {

// What a pool keeps between solves, so that a loop of small ones never waits for the driver.
constexpr std::size_t kKeptBytes = std::size_t{256} << 20;

// Also clears the error, which a caller who shares our runtime would take for one of its own.
bool failed(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status != cudaSuccess;
}

std::string describe(cudaError_t status) {
  return concat(cudaGetErrorString(status), " (CUDA error ", static_cast<int>(status), ")");
}

void check(cudaError_t status, const char* action) {
  if (!failed(status)) return;
  const std::string message = concat("the GPU failed to ", action, ": ", describe(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw std::runtime_error(message);
}

// Whether the process has started that device. Only the driver can tell without starting it.
bool is_started(int index) noexcept {
  using GetState = int (*)(int device, unsigned* flags, int* active);
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  static const auto get_state = reinterpret_cast<GetState>(
      driver == nullptr ? nullptr : dlsym(driver, "cuDevicePrimaryCtxGetState"));
  unsigned flags = 0;
  int active = 1;
  return get_state == nullptr || get_state(index, &flags, &active) != 0 || active != 0;
}

// Makes a device current for a while. The choice belongs to the thread, and so to our caller too.
// It does not go back to a device that was never used, since that would start it and take memory.
class Current {
 public:
  explicit Current(int index) noexcept : status_(cudaGetDevice(&previous_)) {
    if (status_ != cudaSuccess || previous_ == index) return;
    status_ = cudaSetDevice(index);
    changed_ = status_ == cudaSuccess;
  }
  Current(const Current&) = delete;
  Current(Current&&) = delete;
  Current& operator=(const Current&) = delete;
  Current& operator=(Current&&) = delete;
  ~Current() {
    if (changed_ && is_started(previous_)) failed(cudaSetDevice(previous_));
  }

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  int previous_ = 0;
  cudaError_t status_;
  bool changed_ = false;
};

// A stream and its device.
struct Place {
  int index;
  cudaStream_t stream;

  template <class Call>
  [[nodiscard]] cudaError_t attempt(const Call& call) const {
    const Current current(index);
    return current.status() == cudaSuccess ? call() : current.status();
  }

  template <class Call>
  void run(const char* action, const Call& call) const {
    check(attempt(call), action);
  }
};

int attribute(cudaDeviceAttr name, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, index), "describe itself");
  return value;
}

// Our own pool, since the default one's settings are the whole process's. It never shrinks by
// itself, which it would otherwise do at every wait. Null if the device has no pools.
cudaMemPool_t pool_of(Place place) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  if (const auto found = pools.find(place.index); found != pools.end()) return found->second;
  cudaMemPoolProps properties{};  // NOLINT(*-enum-default-initialization): CUDA asks for zeros.
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = place.index;
  cudaMemPool_t pool = nullptr;
  if (attribute(cudaDevAttrMemoryPoolsSupported, place.index) == 0 ||
      failed(place.attempt([&] { return cudaMemPoolCreate(&pool, &properties); }))) {
    return pools[place.index] = nullptr;
  }
  auto threshold = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold), "make a pool");
  return pools[place.index] = pool;
}

std::uint64_t pool_bytes(cudaMemPool_t pool, cudaMemPoolAttr name) {
  std::uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool, name, &bytes), "measure its memory");
  return bytes;
}

// CUDA copies the arguments during the call that takes them, and never writes to them.
void* arguments_of(const Launch& launch) { return const_cast<std::byte*>(launch.arguments.data()); }
void* function_of(const Kernel& kernel) { return reinterpret_cast<void*>(kernel.function); }
dim3 block_of(const Launch& launch) { return {static_cast<unsigned>(launch.threads)}; }

dim3 grid_of(const Launch& launch) {
  if (launch.blocks > std::numeric_limits<int>::max()) {
    throw std::runtime_error(concat("the GPU cannot launch ", launch.blocks, " blocks"));
  }
  return {static_cast<unsigned>(launch.blocks)};
}

// Built node by node, because the default stream cannot be captured.
class CudaGraph final : public Graph {
 public:
  CudaGraph(Place place, std::span<const Launch> launches) : place_(place) {
    cudaGraph_t graph = nullptr;
    place.run("make a graph", [&] { return cudaGraphCreate(&graph, 0); });
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
    cudaGraphNode_t last = nullptr;
    for (const Launch& launch : launches) {
      void* arguments = arguments_of(launch);
      const cudaKernelNodeParams node{
          function_of(launch.kernel), grid_of(launch), block_of(launch), 0, &arguments, nullptr};
      cudaGraphNode_t before = last;
      place.run("make a graph", [&] {
        return before == nullptr ? cudaGraphAddKernelNode(&last, graph, nullptr, 0, &node)
                                 : cudaGraphAddKernelNode(&last, graph, &before, 1, &node);
      });
    }
    place.run("make a graph", [&] { return cudaGraphInstantiateWithFlags(&graph_, graph, 0); });
  }

  // A replay in flight still finishes.
  ~CudaGraph() override {
    failed(place_.attempt([&] { return cudaGraphExecDestroy(graph_); }));
  }

  void replay() override {
    place_.run("launch a graph", [&] { return cudaGraphLaunch(graph_, place_.stream); });
  }

 private:
  Place place_;
  cudaGraphExec_t graph_ = nullptr;
};

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(Place place)
      : place_(place),
        multiprocessors_(attribute(cudaDevAttrMultiProcessorCount, place.index)),
        pool_(pool_of(place)) {}

  ~CudaQueue() override {
    failed(place_.attempt([&] { return wait_and_trim(kKeptBytes); }));
  }

  [[nodiscard]] int multiprocessors() const override { return multiprocessors_; }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    place_.run("measure its memory", [&] { return cudaMemGetInfo(&free, &total); });
    if (pool_ == nullptr) return free;
    const std::uint64_t reserved = pool_bytes(pool_, cudaMemPoolAttrReservedMemCurrent);
    const std::uint64_t used = pool_bytes(pool_, cudaMemPoolAttrUsedMemCurrent);
    return reserved > used ? free + (reserved - used) : free;  // Other threads change both.
  }

  [[nodiscard]] int owner_of(const void* address) const override {
    if (address == nullptr) return -1;
    cudaPointerAttributes found{};
    place_.run("place an address", [&] { return cudaPointerGetAttributes(&found, address); });
    if (found.type == cudaMemoryTypeManaged) return place_.index;  // Any device can read it.
    return found.type == cudaMemoryTypeDevice ? found.device : -1;
  }

  [[nodiscard]] void* allocate(std::size_t bytes) override {
    void* address = nullptr;
    // A pool may hold enough in pieces, so it is emptied before a second try, and after one.
    for (int tries = 0; tries < 2; ++tries) {
      const cudaError_t status = place_.attempt([&] {
        return pool_ == nullptr ? cudaMalloc(&address, bytes)
                                : cudaMallocFromPoolAsync(&address, bytes, pool_, place_.stream);
      });
      if (!failed(status)) return address;
      if (status != cudaErrorMemoryAllocation) check(status, "allocate memory");
      place_.run("release memory", [&] { return wait_and_trim(0); });
    }
    return nullptr;
  }

  void release(void* address) noexcept override {
    failed(place_.attempt([&] {
      if (pool_ != nullptr) return cudaFreeAsync(address, place_.stream);
      cudaStreamSynchronize(place_.stream);
      return cudaFree(address);
    }));
  }

  void fill(void* address, int byte, std::size_t bytes) override {
    place_.run("fill memory", [&] { return cudaMemsetAsync(address, byte, bytes, place_.stream); });
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, cudaMemcpyHostToDevice);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, cudaMemcpyDeviceToHost);
  }

  void wait() override {
    place_.run("finish its work", [&] { return cudaStreamSynchronize(place_.stream); });
  }

  void launch(const Launch& launch) override {
    void* arguments = arguments_of(launch);
    place_.run("launch a kernel", [&] {
      return cudaLaunchKernel(function_of(launch.kernel), grid_of(launch), block_of(launch),
                              &arguments, 0, place_.stream);
    });
  }

  [[nodiscard]] std::unique_ptr<Graph> record(std::span<const Launch> launches) override {
    return std::make_unique<CudaGraph>(place_, launches);
  }

 private:
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    place_.run("copy memory",
               [&] { return cudaMemcpyAsync(to, from, bytes, kind, place_.stream); });
    wait();
  }

  // A pool can give back only what it has seen released.
  [[nodiscard]] cudaError_t wait_and_trim(std::size_t kept) const {
    const cudaError_t status = cudaStreamSynchronize(place_.stream);
    return status == cudaSuccess && pool_ != nullptr ? cudaMemPoolTrimTo(pool_, kept) : status;
  }

  Place place_;
  int multiprocessors_;
  cudaMemPool_t pool_;
};

template <class... Parts>
[[noreturn]] void refuse(int index, const Parts&... reason) {
  reject("device is 'cuda:", index, "', but ", reason...);
}

void require_device(int index) {
  constexpr const char* kAfterFork =
      "CUDA cannot be used in a process that was forked after its parent had used it; start "
      "workers with 'spawn' or 'forkserver'";
  static std::atomic<pid_t> first_user = 0;
  if (first_user != 0 && first_user != getpid()) refuse(index, kAfterFork);
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); failed(status)) {
    std::string hint;
    if (status == cudaErrorInitializationError) hint = concat(". ", kAfterFork);
    if (status == cudaErrorInsufficientDriver) {
      hint = concat(". There is no NVIDIA driver, or none for CUDA ", CUDART_VERSION / 1000);
    }
    refuse(index, "no GPU is available: ", describe(status), hint);
  }
  first_user = getpid();
  if (index < 0 || index >= count) refuse(index, "the number of GPUs is ", count);
}

// All kernels are in one module, so one stands for the rest. This also starts the device.
void require_code(Place place, const KernelTable& kernels) {
  if (kernels.empty()) return;
  cudaFuncAttributes unused{};
  const cudaError_t status = place.attempt(
      [&] { return cudaFuncGetAttributes(&unused, function_of(kernels.begin()->second)); });
  if (!failed(status)) return;
  if (status == cudaErrorMemoryAllocation) check(status, "start");
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction &&
      status != cudaErrorUnsupportedPtxVersion) {
    refuse(place.index, "that GPU cannot be used: ", describe(status));
  }
  const int architecture = (10 * attribute(cudaDevAttrComputeCapabilityMajor, place.index)) +
                           attribute(cudaDevAttrComputeCapabilityMinor, place.index);
  refuse(place.index, "this build of longgrain has no code for that GPU: ", describe(status),
         ". Build it again with CUDAARCHS=", architecture, " in the environment");
}

void require_stream(Place place) {
  auto capture = cudaStreamCaptureStatusNone;
  const cudaError_t status =
      place.attempt([&] { return cudaStreamIsCapturing(place.stream, &capture); });
  if (failed(status)) refuse(place.index, "its stream cannot be used: ", describe(status));
  if (capture != cudaStreamCaptureStatusNone) {
    refuse(place.index, "its stream is being captured into a graph, and a solve must wait on it");
  }
}

}  // namespace

std::unique_ptr<Queue> open_cuda_queue(CudaDevice device, const KernelTable& kernels) {
  const Place place{device.index, static_cast<cudaStream_t>(device.stream)};
  require_device(place.index);
  require_code(place, kernels);
  require_stream(place);
  return std::make_unique<CudaQueue>(place);
}

}  // namespace longgrain::device
