// The emulator for Python's ctypes. The structs of emulator.hpp hold only 64-bit fields.
#include "emulator/emulator.hpp"

namespace emulator = longgrain::emulator;

#pragma GCC visibility push(default)
extern "C" {

const longgrain::device::Backend* longgrain_emulator_backend() { return &emulator::backend(); }
emulator::Controls* longgrain_emulator_controls() { return &emulator::controls; }
emulator::Counters* longgrain_emulator_counters() { return &emulator::counters; }
void longgrain_emulator_reset() { emulator::reset(); }
void longgrain_emulator_set_seed(std::uint64_t seed) { emulator::set_seed(seed); }
void longgrain_emulator_release(void* address) { emulator::release(address); }

void* longgrain_emulator_allocate(int device, std::size_t bytes) {
  return emulator::allocate(device, bytes);
}
}
#pragma GCC visibility pop
