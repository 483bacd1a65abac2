// Runs the threads of a launch on the calling thread, one block at a time.
#pragma once

#include <cstdint>
#include <source_location>

#include "device/runtime.hpp"

namespace longgrain::emulator {

struct Coordinate {
  unsigned x = 0;
};

// Of the thread that is running.
struct Position {
  Coordinate thread;
  Coordinate block;
  Coordinate threads;
  Coordinate blocks;
};
extern Position position;

// Decides the order of blocks, of warps and of lanes in the launches that follow.
void seed_order(std::uint64_t seed);

// Throws Fault. One caller at a time.
void run_grid(const device::Launch& launch);

// The rest is for kernels.

using Site = std::source_location;

// Waits for the whole block, and returns how many of its threads voted true.
int meet_block(bool vote, Site site);

// These three wait for the lanes in `mask`. Only the first orders their accesses to memory.
void meet_warp(unsigned mask, Site site);
unsigned ballot(unsigned mask, bool vote, Site site);
std::uint64_t exchange(unsigned mask, std::uint64_t value, int source_lane, Site site);

}  // namespace longgrain::emulator
