// Run-time choice of the instruction set. Each kernel file is compiled once for each of them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace longgrain {

// kReference is the plain code that the others are tested against. kBaseline is SSE2 or NEON.
enum class Isa : std::uint8_t { kReference, kBaseline, kAvx2, kAvx512 };

std::string_view to_string(Isa isa);

// Those that this CPU and this build can run, slowest first.
std::vector<Isa> supported_isas();

// The one that LONGGRAIN_SIMD names, or else the fastest. Throws if the name cannot be honoured.
Isa select_isa();

}  // namespace longgrain
