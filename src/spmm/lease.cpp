#include "spmm/lease.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>

namespace longgrain::spmm {
namespace {

int own_core() {
#ifdef __linux__
  return sched_getcpu();
#else
  return 0;
#endif
}

// It has no lock that a fork could copy. A crew in use is not on it, so no two calls share one.
class Shelf {
 public:
  constexpr Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() { swap(nullptr); }

  std::unique_ptr<Crew> swap(std::unique_ptr<Crew> crew) {
    return std::unique_ptr<Crew>(kept_.exchange(crew.release()));
  }

  // For a forked child, which has none of the threads, should another have shelved some just then.
  void forget() { kept_ = nullptr; }

 private:
  std::atomic<Crew*> kept_ = nullptr;
};

constinit Shelf shelf;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

bool watch_for_forks() noexcept {
  return pthread_atfork([] { shelf.swap(nullptr); }, nullptr, [] { shelf.forget(); }) == 0;
}

const bool kSurvivesForks = watch_for_forks();

}  // namespace

Lease::Lease(const Controls& controls) : crew_(new Crew{Context(controls), own_core()}) {
  const Context& fresh = crew_->context;
  if (fresh.team.size() == 1) return;
  std::unique_ptr<Crew> kept = shelf.swap(nullptr);
  if (!kept || kept->context.team.size() != fresh.team.size() || kept->core != crew_->core) return;
  kept->context.monitor = fresh.monitor;
  kept->context.isa = fresh.isa;
  crew_ = std::move(kept);
}

Lease::~Lease() {
  if (kSurvivesForks && context().team.threads_used() > 1) shelf.swap(std::move(crew_));
}

}  // namespace longgrain::spmm
