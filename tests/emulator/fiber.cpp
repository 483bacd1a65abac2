#include "emulator/fiber.hpp"

#include <sys/mman.h>

#include <new>

#ifdef LONGGRAIN_FINDS_OVERRUNS
#include <sanitizer/asan_interface.h>
#endif
#ifdef LONGGRAIN_FINDS_RACES
#include <sanitizer/tsan_interface.h>
#endif

namespace longgrain::emulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t kGuardBytes = 1 << 16;
constexpr std::size_t kStackBytes = 1 << 18;  // A sanitizer's report needs most of it.

// Stacks that all began at one offset in a page would compete for a few sets of the cache.
std::size_t next_stagger() {
  static std::size_t count = 0;
  return (count++ * 7 % 64) * 64;
}

}  // namespace

Fiber::Fiber(void (*body)())
    : body_(body),
      mapping_(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      stack_bytes_(kStackBytes - next_stagger()) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(mapping_, kGuardBytes, PROT_NONE);
  std::byte* stack = static_cast<std::byte*>(mapping_) + kGuardBytes;
  stack_ = stack;
  context_ = context::make_fcontext(stack + stack_bytes_, stack_bytes_, start);
#ifdef LONGGRAIN_FINDS_RACES
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
#ifdef LONGGRAIN_FINDS_OVERRUNS
  __asan_unpoison_memory_region(stack_, stack_bytes_);  // Its frames never returned.
#endif
#ifdef LONGGRAIN_FINDS_RACES
  __tsan_destroy_fiber(sanitizer_state_);
#endif
  munmap(mapping_, kGuardBytes + kStackBytes);
}

void Fiber::switch_to(Fiber& next) {
  next_ = &next;
#ifdef LONGGRAIN_FINDS_OVERRUNS
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_, next.stack_bytes_);
#endif
#ifdef LONGGRAIN_FINDS_RACES
  sanitizer_state_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(next.sanitizer_state_, __tsan_switch_to_fiber_no_sync);
#endif
  arrive(context::jump_fcontext(next.context_, this));
}

void Fiber::start(context::transfer_t from) {
  Fiber& self = *static_cast<Fiber*>(from.data)->next_;
  self.arrive(from);
  self.body_();
}

// NOLINTNEXTLINE(*-to-static): it is not under AddressSanitizer.
void Fiber::arrive(context::transfer_t from) {
  Fiber& previous = *static_cast<Fiber*>(from.data);
  previous.context_ = from.fctx;
#ifdef LONGGRAIN_FINDS_OVERRUNS
  __sanitizer_finish_switch_fiber(sanitizer_state_, &previous.stack_, &previous.stack_bytes_);
#endif
}

#ifdef LONGGRAIN_FINDS_RACES
void publish(void* token) { __tsan_release(token); }
void observe(void* token) { __tsan_acquire(token); }
#endif

}  // namespace longgrain::emulator
