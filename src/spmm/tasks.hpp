#pragma once

#include <atomic>

#include "base/context.hpp"
#include "spmm/local.hpp"

namespace longgrain::spmm {

// Calls task(part, number) for each number below `count`, on whichever of `parts` threads is free.
// Between its tasks, the caller's thread looks for cancellation and keeps messages moving.
template <class Task>
void share_tasks(Context& context, int parts, Index count, const Poll& poll, const Task& task) {
  std::atomic<Index> next = 0;
  context.team.run(parts, [&](int part) {
    try {
      for (Index number = next++; number < count; number = next++) {
        task(part, number);
        if (part > 0) continue;
        context.monitor.poll();
        if (poll) poll();
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace longgrain::spmm
