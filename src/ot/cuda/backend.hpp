#pragma once

#include "device/runtime.hpp"

namespace longgrain::ot::cuda {

// CUDA, or in a build without it, a back end that says so.
const device::Backend& built_in_backend();

// What solves run on: the built-in one, unless a test has lent another. Null ends the loan.
const device::Backend& backend();
void lend_backend(const device::Backend* lent);

}  // namespace longgrain::ot::cuda
