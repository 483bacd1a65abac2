#include "emulator/emulator.hpp"
#include "harness.hpp"
#include "ot/cuda/backend.hpp"

namespace longgrain::testing {

void before_test() {
  emulator::reset();
  ot::cuda::lend_backend(&emulator::backend());
}

void after_test() { CHECK(emulator::counters.leaks == 0); }

}  // namespace longgrain::testing
