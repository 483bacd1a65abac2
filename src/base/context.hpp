#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "base/index.hpp"
#include "base/isa.hpp"
#include "base/monitor.hpp"
#include "base/resources.hpp"
#include "base/team.hpp"
#include "longgrain/base/summary.hpp"

namespace longgrain {

// What one solve runs on.
struct Context {
  explicit Context(const Controls& controls)
      : monitor(controls), team(controls.threads ? *controls.threads : available_cores()) {}

  // How many parts a pass over a rows x columns matrix deserves.
  [[nodiscard]] int parts_for_pass(Index rows, Index columns) const {
    constexpr Index kEntriesWorthAThread = Index{1} << 16;
    return std::min(team.parts_for(rows * columns, kEntriesWorthAThread), team.parts_for(rows, 1));
  }

  // Gives each part an equal share of [0, count) and calls task(part, range) on it, in waves short
  // enough that cancellation is noticed between them. An item takes about `work` nanoseconds.
  template <class Task>
  void sweep(int parts, Index count, Index work, const Task& task) {
    constexpr Index kWorkPerWave = Index{1} << 26;
    const Index waves = std::max<Index>(1, count * work / (parts * kWorkPerWave));
    for (Index wave = 0; wave < waves; ++wave) {
      monitor.poll();
      team.run(parts, [&](int part) {
        task(part, Range{0, count}.piece(part, parts).piece(wave, waves));
      });
    }
  }

  // Runs a task for the rows and one for the columns, side by side if the problem is large enough.
  template <class RowTask, class ColumnTask>
  void for_both_sides(Index rows, Index columns, const RowTask& for_rows,
                      const ColumnTask& for_columns) {
    const int parts = std::min(2, parts_for_pass(rows, columns));
    team.run(parts, [&](int part) {
      if (part == 0) for_rows();
      if (part == parts - 1) for_columns();
    });
  }

  Monitor monitor;
  Team team;
  Isa isa = select_isa();
};

// Fills in all but the status and the iterations.
inline void close_summary(Summary& summary, std::string method, const Context& context) {
  summary.seconds = context.monitor.seconds();
  summary.method = std::move(method);
  summary.device = "cpu";
  summary.threads = context.team.threads_used();
}

}  // namespace longgrain
