#include "hub/block.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <new>
#include <utility>

#include "hub/arena.hpp"

namespace longgrain::hub {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool kPooled = false;  // So that a use after free is seen.
#elif defined(__clang__)
constexpr bool kPooled = !__has_feature(address_sanitizer);
#else
constexpr bool kPooled = true;
#endif

constexpr std::align_val_t kAlignment{64};

// Sizes above 1 KiB and up to 32 MiB are pooled, in four classes to each doubling.
constexpr int kLowestPower = 10;
constexpr int kHighestPower = 25;
constexpr int kClasses = 4 * (kHighestPower - kLowestPower);

constexpr std::size_t capacity_of(int size_class) {
  return static_cast<std::size_t>(5 + (size_class % 4)) << (kLowestPower - 2 + (size_class / 4));
}

int class_of(std::size_t size) {
  const int power = std::bit_width(size - 1) - 1;
  return (4 * (power - kLowestPower)) + static_cast<int>((size - 1) >> (power - 2)) - 4;
}

// Stacks of freed blocks, so that the next to be used is the likeliest to be in cache. The pool and
// the blocks in use together stay within twice the most that were ever in use.
class Pool {
 public:
  // Never destroyed, since a block may outlive any static.
  static Pool& instance() {
    // NOLINTNEXTLINE(misc-static-initialization-cycle): the handlers run only at a later fork
    static Pool* const pool = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      auto* made = new Pool;
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return made;
    }();
    return *pool;
  }

  void* take(int size_class) {
    const std::size_t capacity = capacity_of(size_class);
    std::unique_lock lock(mutex_);
    void* bytes = pop(size_class);
    if (bytes == nullptr && Arena::suits(capacity)) bytes = arena_.take(capacity);
    if (bytes == nullptr) {
      lock.unlock();
      bytes = ::operator new(capacity, kAlignment);
      lock.lock();
    }
    used_ += capacity;
    peak_ = std::max(peak_, used_);
    shrink_to((2 * peak_) - used_);
    return bytes;
  }

  void give(int size_class, void* bytes) {
    const std::scoped_lock lock(mutex_);
    tops_[size_class] = new (bytes) Spare{tops_[size_class]};
    used_ -= capacity_of(size_class);
    spare_ += capacity_of(size_class);
  }

  void release() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
    peak_ = used_;
  }

 private:
  struct Spare {
    Spare* below;
  };

  void* pop(int size_class) {
    Spare*& top = tops_[size_class];
    if (top == nullptr) return nullptr;
    spare_ -= capacity_of(size_class);
    return std::exchange(top, top->below);
  }

  void shrink_to(std::size_t bytes) {
    for (int size_class = kClasses - 1; spare_ > bytes; --size_class) {
      const std::size_t capacity = capacity_of(size_class);
      while (spare_ > bytes && tops_[size_class]) {
        if (Arena::suits(capacity)) {
          arena_.give(capacity, pop(size_class));
        } else {
          ::operator delete(pop(size_class), kAlignment);
        }
      }
    }
  }

  std::mutex mutex_;
  Arena arena_;
  std::array<Spare*, kClasses> tops_{};
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::size_t spare_ = 0;
};

}  // namespace

Block::Block(std::size_t size) : size_(size) {
  if (size == 0) return;
  if (kPooled && size > (std::size_t{1} << kLowestPower) && size <= capacity_of(kClasses - 1)) {
    const int size_class = class_of(size);
    bytes_.reset(static_cast<std::byte*>(Pool::instance().take(size_class)),
                 [size_class](std::byte* bytes) { Pool::instance().give(size_class, bytes); });
  } else {
    bytes_.reset(static_cast<std::byte*>(::operator new(size, kAlignment)),
                 [](std::byte* bytes) { ::operator delete(bytes, kAlignment); });
  }
}

void release_spare_blocks() { Pool::instance().release(); }

}  // namespace longgrain::hub
