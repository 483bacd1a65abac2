#include "spmm/lease.hpp"

#include <pthread.h>

#include <atomic>

namespace longgrain::spmm {
namespace {

// It has no lock that a fork could copy. A context in use is not on it, so no two calls share one.
class Shelf {
 public:
  constexpr Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() { swap(nullptr); }

  std::unique_ptr<Context> swap(std::unique_ptr<Context> context) {
    return std::unique_ptr<Context>(kept_.exchange(context.release()));
  }

  // For a forked child, which has none of the threads, should another have shelved some just then.
  void forget() { kept_ = nullptr; }

 private:
  std::atomic<Context*> kept_ = nullptr;
};

constinit Shelf shelf;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

const bool kSurvivesForks =
    pthread_atfork([] { shelf.swap(nullptr); }, nullptr, [] { shelf.forget(); }) == 0;

}  // namespace

Lease::Lease(const Controls& controls) : context_(std::make_unique<Context>(controls)) {
  if (context_->team.size() == 1) return;
  std::unique_ptr<Context> kept = shelf.swap(nullptr);
  if (!kept || kept->team.size() != context_->team.size()) return;
  kept->monitor = context_->monitor;
  kept->isa = context_->isa;
  context_ = std::move(kept);
}

Lease::~Lease() {
  if (kSurvivesForks && context_->team.threads_used() > 1) shelf.swap(std::move(context_));
}

}  // namespace longgrain::spmm
