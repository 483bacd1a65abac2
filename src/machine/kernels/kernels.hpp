// The contract of the kernel that times arithmetic. Some sums, all held in registers, each take
//
//   sum = sum x one + one
//
// so many times. It touches no memory, and with one = 1 it returns how many multiply-adds it made.
#pragma once

#include <cstdint>

#define LONGGRAIN_DECLARE_MACHINE_KERNELS(isa)                \
  namespace longgrain::isa {                                  \
  double count_multiply_adds(std::int64_t turns, double one); \
  }

LONGGRAIN_DECLARE_MACHINE_KERNELS(baseline)
LONGGRAIN_DECLARE_MACHINE_KERNELS(avx2)
LONGGRAIN_DECLARE_MACHINE_KERNELS(avx512)
