#pragma once

#include "device/runtime.hpp"

namespace longgrain::LONGGRAIN_TARGET {

device::KernelTable transport_kernels();

}  // namespace longgrain::LONGGRAIN_TARGET
