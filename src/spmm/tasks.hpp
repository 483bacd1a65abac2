#pragma once

#include <atomic>
#include <vector>

#include "base/context.hpp"
#include "spmm/local.hpp"

namespace longgrain::spmm {

// Calls task(part, number) for each number below `count`, on `parts` threads. Each begins with a
// run of its own, whose data it may have cached in the last product, and then helps the others.
// Between its tasks, the caller's thread looks for cancellation and keeps messages moving.
template <class Task>
void share_tasks(Context& context, int parts, Index count, const Poll& poll, const Task& task) {
  struct alignas(128) Run {  // On cache lines of its own.
    std::atomic<Index> taken = 0;
  };
  std::vector<Run> runs(parts);
  context.team.run(parts, [&](int part) {
    try {
      for (int turn = 0; turn < parts; ++turn) {
        const int owner = (part + turn) % parts;
        const Range numbers = Range{0, count}.piece(owner, parts);
        for (Index at = runs[owner].taken++; at < numbers.size(); at = runs[owner].taken++) {
          task(part, numbers.begin + at);
          if (part > 0) continue;
          context.monitor.poll();
          if (poll) poll();
        }
      }
    } catch (...) {
      for (Run& run : runs) run.taken = count;
      throw;
    }
  });
}

}  // namespace longgrain::spmm
