// All that the library asks of a GPU. The CUDA runtime provides it, and in tests an emulator does,
// so everything above this file runs in both.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/index.hpp"
#include "longgrain/base/device.hpp"

namespace longgrain::device {

constexpr int kWarp = 32;

// A kernel takes one plain struct, and is known by that struct's type.
struct Kernel {
  void (*function)() = nullptr;
  void (*call)(void (*function)(), const void* arguments) = nullptr;  // One thread of it.
};
using KernelTable = std::unordered_map<std::string_view, Kernel>;

// Grids and blocks have one dimension, which unlike the others has no limit that matters.
struct Launch {
  Kernel kernel;
  Index blocks = 0;
  int threads = 0;
  std::vector<std::byte> arguments;
};

// Launches that were recorded once, to be replayed for the price of one.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph(Graph&&) = delete;
  Graph& operator=(const Graph&) = delete;
  Graph& operator=(Graph&&) = delete;
  virtual ~Graph() = default;

  virtual void replay() = 0;
};

// One stream of one device, for one thread at a time. Work runs in the order it was asked for.
// A failure of the device throws std::runtime_error.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue(Queue&&) = delete;
  Queue& operator=(const Queue&) = delete;
  Queue& operator=(Queue&&) = delete;
  virtual ~Queue() = default;  // Waits for the work.

  [[nodiscard]] virtual int multiprocessors() const = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;

  // The index of the device in whose memory `address` lies, or -1 for the host's.
  [[nodiscard]] virtual int owner_of(const void* address) const = 0;

  // Aligned to 256 bytes, and null if there is no room. Queued work may still use what is released.
  [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* address) noexcept = 0;
  virtual void fill(void* address, int byte, std::size_t bytes) = 0;

  // These three return when all the work so far is done.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual void wait() = 0;

  virtual void launch(const Launch& launch) = 0;

  // The graph must not outlive the queue.
  [[nodiscard]] virtual std::unique_ptr<Graph> record(std::span<const Launch> launches) = 0;
};

struct Backend {
  // Throws std::invalid_argument, with the reason, if the device cannot be used.
  std::unique_ptr<Queue> (*open)(CudaDevice device) = nullptr;
  KernelTable kernels;
};

}  // namespace longgrain::device
