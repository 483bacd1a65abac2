#pragma once

#include <memory>

#include "base/context.hpp"

namespace longgrain::spmm {

struct Crew {
  Context context;
  // The caller's. The helpers are barred from it, so a caller that has moved needs new ones.
  int core;
};

// A context whose threads outlast the call. Starting and joining one can take longer than a whole
// product, so the latest team is kept asleep for the next. It ends before a fork, and at exit.
class Lease {
 public:
  explicit Lease(const Controls& controls);  // They must outlive the lease.
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  [[nodiscard]] Context& context() const { return crew_->context; }

 private:
  std::unique_ptr<Crew> crew_;
};

}  // namespace longgrain::spmm
