#include "ot/cuda/backend.hpp"

#include <atomic>

namespace longgrain::ot::cuda {
namespace {

std::atomic<const device::Backend*> on_loan = nullptr;

}  // namespace

const device::Backend& backend() {
  const device::Backend* lent = on_loan;
  return lent != nullptr ? *lent : built_in_backend();
}

void lend_backend(const device::Backend* lent) { on_loan = lent; }

}  // namespace longgrain::ot::cuda
