// Typed memory, copies and launches on a queue.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "device/pointer.hpp"
#include "device/runtime.hpp"

namespace longgrain::device {

struct Release {
  Queue* queue = nullptr;
  void operator()(void* address) const { queue->release(address); }
};

// Memory on a device. It must not outlive its stream.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Array {
 public:
  Array() = default;
  Array(std::unique_ptr<void, Release> memory, Index size)
      : memory_(std::move(memory)), size_(size) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Pointer<T> data() const { return Pointer<T>(static_cast<T*>(memory_.get())); }

 private:
  std::unique_ptr<void, Release> memory_;  // Null if the size is 0.
  Index size_ = 0;
};

// What an allocation is for, and what to do if it fails.
struct Purpose {
  std::string_view what = "the solve";
  std::string_view way_out = "free some of its memory, or solve on the CPU";
};

class Stream {
 public:
  Stream(const Backend& backend, CudaDevice device);

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] std::string name() const;  // Such as "cuda:0".
  [[nodiscard]] int multiprocessors() const { return queue_->multiprocessors(); }
  [[nodiscard]] double free_bytes() const { return static_cast<double>(queue_->free_bytes()); }

  // Whether an argument lies in this device's memory and not the host's. Rejects another device's.
  [[nodiscard]] bool holds(const void* address, std::string_view argument) const;

  // Throws OutOfMemory unless `bytes` more can be allocated.
  void require_memory(double bytes, Purpose purpose) const;

  // Not initialised. Throws OutOfMemory.
  template <class T>
  [[nodiscard]] Array<T> allocate(Index size, Purpose purpose = {}) {
    return {allocate_bytes(static_cast<double>(size) * sizeof(T), purpose), size};
  }

  template <class T>
  void fill(const Array<T>& array, int byte) {
    if (array.size() > 0) queue_->fill(array.data().address(), byte, array.size() * sizeof(T));
  }

  template <class T>
  void upload(Pointer<T> to, std::type_identity_t<std::span<const T>> from) {
    if (!from.empty()) queue_->upload(to.address(), from.data(), from.size_bytes());
  }

  // A new array with the same values.
  template <class Values>
  [[nodiscard]] auto upload(const Values& values) {
    auto array = allocate<std::remove_cv_t<typename Values::value_type>>(std::ssize(values));
    upload(array.data(), values);
    return array;
  }

  template <class T>
  [[nodiscard]] std::vector<std::remove_const_t<T>> download(Pointer<T> from, Index size) {
    std::vector<std::remove_const_t<T>> values(size);
    if (size > 0) queue_->download(values.data(), from.address(), size * sizeof(T));
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<T> download(const Array<T>& array) {
    return download(array.data(), array.size());
  }

  // Of the kernel that takes `Arguments`.
  template <class Arguments>
  [[nodiscard]] Launch describe(Index blocks, const Arguments& arguments,
                                int threads = Arguments::kThreads) const {
    static_assert(std::is_trivially_copyable_v<Arguments>);
    Launch launch{kernels_->at(typeid(Arguments).name()), blocks, threads,
                  std::vector<std::byte>(sizeof(Arguments))};
    std::memcpy(launch.arguments.data(), &arguments, sizeof(Arguments));
    return launch;
  }

  template <class Arguments>
  void launch(Index blocks, const Arguments& arguments, int threads = Arguments::kThreads) {
    launch(describe(blocks, arguments, threads));
  }

  // Gives each of `count` items a thread.
  template <class Arguments>
  void launch_for_each(Index count, const Arguments& arguments) {
    launch(ceil_div(count, Arguments::kThreads), arguments);
  }

  void launch(const Launch& launch) {
    if (launch.blocks > 0) queue_->launch(launch);
  }

  [[nodiscard]] std::unique_ptr<Graph> record(std::span<const Launch> launches) {
    return queue_->record(launches);
  }

  void wait() { queue_->wait(); }

 private:
  std::unique_ptr<void, Release> allocate_bytes(double bytes, Purpose purpose);
  [[noreturn]] void refuse(double bytes, Purpose purpose) const;

  const KernelTable* kernels_;
  std::unique_ptr<Queue> queue_;
  int index_;
};

}  // namespace longgrain::device
