#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace longgrain::emulator {

#ifdef LONGGRAIN_FINDS_RACES
constexpr bool kFindsRaces = true;
#else
constexpr bool kFindsRaces = false;
#endif

// A stack and a place to resume, known to the sanitizers.
class Fiber {
 public:
  Fiber() = default;               // Stands for whichever thread switches away from it.
  explicit Fiber(void (*body)());  // The body must not return.
  Fiber(const Fiber&) = delete;
  Fiber(Fiber&&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  Fiber& operator=(Fiber&&) = delete;
  ~Fiber();

  // From the running fiber. Returns when another switches back to it.
  void switch_to(Fiber& next);

 private:
  static void start(boost::context::detail::transfer_t from);
  void arrive(boost::context::detail::transfer_t from);

  boost::context::detail::fcontext_t context_ = nullptr;
  void (*body_)() = nullptr;
  Fiber* next_ = nullptr;
  void* mapping_ = nullptr;
  [[maybe_unused]] const void* stack_ = nullptr;
  [[maybe_unused]] std::size_t stack_bytes_ = 0;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
};

// To ThreadSanitizer a switch orders nothing. What a fiber did before publish(token) comes before
// what another does after observe(token).
#ifdef LONGGRAIN_FINDS_RACES
void publish(void* token);
void observe(void* token);
#else
inline void publish(void* /*token*/) {}
inline void observe(void* /*token*/) {}
#endif

}  // namespace longgrain::emulator
