// Each entry of A reads a row of B, so the product is as fast as the cache that holds B. Where the
// entries are scattered and B is too large for it, B is copied a panel of columns at a time into
// memory that does fit, and A is streamed once for each panel.
#include <unistd.h>

#include "spmm/checks.hpp"
#include "spmm/cuts.hpp"
#include "spmm/dense_blocks.hpp"
#include "spmm/kernels/kernels.hpp"
#include "spmm/local.hpp"
#include "spmm/panel_room.hpp"
#include "spmm/tasks.hpp"

namespace longgrain::spmm {
namespace {

constexpr Index kLineBytes = 64;
constexpr Index kOwnCacheBytes = Index{512} << 10;
constexpr Index kBytesWorthAThread = Index{1} << 20;  // Of B read and C written.
constexpr Index kMostBytesInACopy = Index{1} << 20;
constexpr Index kFewestBytesInATask = Index{256} << 10;
constexpr Index kMostBytesInATask = Index{16} << 20;

// A quarter of the last cache, since A and C stream through it too. A chip may report the sum of
// several caches, of which a core sees one.
Index panel_budget() {
  constexpr Index kMiB = Index{1} << 20;
  static std::atomic<Index> bytes = 0;
  if (bytes == 0) {
    Index cache = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
    cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    bytes = std::clamp(cache, 16 * kMiB, 32 * kMiB) / 4;
  }
  return bytes;
}

// Whether rows mostly read other rows of B than their neighbours do, unlike those of a mesh.
template <class T, class Integer>
bool is_scattered(const SparseView<T, Integer>& a) {
  constexpr Index kSamples = 64;
  constexpr Index kNear = 256;
  Index balance = 0;
  for (Index sample = 0; sample < kSamples && a.rows > 1; ++sample) {
    const Index row = Range{0, a.rows - 1}.piece(sample, kSamples).begin;
    const Range upper{a.row_start[row], a.row_start[row + 1]};
    const Range lower{upper.end, a.row_start[row + 2]};
    for (Index at = 0; at < std::min({upper.size(), lower.size(), Index{8}}); ++at) {
      const auto apart = static_cast<double>(a.column[upper.begin + at]) -
                         static_cast<double>(a.column[lower.begin + at]);
      balance += apart > kNear || apart < -kNear ? 1 : -1;
    }
  }
  return balance >= 0;
}

struct Panels {
  Index width;
  bool copied;
  bool prefetch;
};

template <class T, class Integer>
Panels choose_panels(const SparseView<T, Integer>& a, MatrixView<T> b) {
  constexpr Index kLine = kLineBytes / sizeof(T);
  constexpr Index kWidest = 4 * kLine;
  constexpr Index kReadsWorthACopy = 8;
  constexpr Index kNearReadsWorthACopy = 32;  // Those of a mesh mostly hit some cache as it is.
  const Index row_bytes = b.columns * Index{sizeof(T)};
  const Index reads = (a.row_start[a.rows] - a.row_start[0]) / std::max<Index>(b.rows, 1);
  const bool spills = b.rows > kOwnCacheBytes / row_bytes;
  const bool scattered = spills && is_scattered(a);
  // A panel of one line may take twice the budget, since the other choice is memory.
  const Index half_lines = 2 * panel_budget() / kLineBytes / std::max<Index>(b.rows, 1);
  const Index fitting = (half_lines == 1 ? 1 : half_lines / 2) * kLine;
  // Two lines pay for reading an entry. More are better only while this core's cache holds them.
  const bool is_short = b.rows <= 2 * kOwnCacheBytes / (4 * kLineBytes);
  const Index best = is_short ? kWidest : 2 * kLine;
  const Panels copies{std::min(b.columns, fitting > 0 ? std::min(fitting, best) : kWidest), true,
                      scattered};
  if (!has_dense_rows(b)) return copies;

  // A row that starts within a line costs a line more, and loads that straddle two.
  const bool aligned =
      reinterpret_cast<std::uintptr_t>(b.data) % kLineBytes == 0 && b.row_stride % kLine == 0;
  const bool gains = b.columns > copies.width || (b.columns % kLine == 0 && !aligned);
  const bool repays = scattered ? fitting > 0 && reads >= kReadsWorthACopy
                                : spills && is_short && reads >= kNearReadsWorthACopy;
  if (gains && repays) return copies;
  const bool from_memory = b.columns > kWidest && b.rows > panel_budget() / row_bytes;
  return {b.columns, false, scattered || from_memory};
}

template <class T, class Integer>
Rows<T, Integer> job_for(const SparseView<T, Integer>& a, Range rows, MatrixView<T> b,
                         Output<T> c) {
  return {.count = rows.size(),
          .row_start = a.row_start.data() + rows.begin,
          .column = a.column.data(),
          .value = a.value.data(),
          .row_of = nullptr,
          .b = b.data,
          .b_stride = b.row_stride,
          .width = b.columns,
          .c = c.data,
          .c_stride = c.stride,
          .add = c.add,
          .prefetch = false};
}

template <class T, class Integer>
int multiply_by_panels(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b,
                       Output<T> c, const Poll& poll, const Integer* row_of, bool checked) {
  if (a.rows == 0 || b.columns == 0) return 1;
  const auto kernels = kernels_for<T, Integer>(context.isa);
  const Panels panels = choose_panels(a, b);

  // A row of C costs about as much as two entries.
  const auto work_before = [&](Index row) { return a.row_start[row] - a.row_start[0] + (2 * row); };
  const Index work = work_before(a.rows);
  const auto bytes_of = [](Index width) { return std::max(kLineBytes, width * Index{sizeof(T)}); };
  const Index unit_bytes = bytes_of(panels.width);
  const int parts = context.team.parts_for(work, ceil_div(kBytesWorthAThread, bytes_of(b.columns)));
  const auto tasks_of = [&](Index bytes) { return work / ceil_div(bytes, unit_bytes); };
  const Index each =
      parts > 1 ? std::clamp<Index>(tasks_of(kFewestBytesInATask) / parts, 1, 16) : 1;
  const Index tasks = std::min(a.rows, std::max(tasks_of(kMostBytesInATask), each * parts));
  const Cuts cuts = Cuts::greedy(a.rows, tasks, work_before);

  PanelRoom room;
  T* const copy = panels.copied ? room.reserve<T>(b.rows, panels.width) : nullptr;
  for (Index first = 0; first < b.columns; first += panels.width) {
    MatrixView<T> panel =
        part_of(b, {0, b.rows}, {first, std::min(first + panels.width, b.columns)});
    if (panels.copied) {
      const Index pieces = std::max<Index>(parts, b.rows * unit_bytes / kMostBytesInACopy);
      share_tasks(context, parts, pieces, poll, [&](int /*part*/, Index piece) {
        const Range rows = Range{0, b.rows}.piece(piece, pieces);
        copy_block(part_of(panel, rows, {0, panel.columns}),
                   {copy + (rows.begin * panels.width), panels.width});
      });
      panel = {copy, b.rows, panel.columns, panels.width, 1};
    }
    share_tasks(context, parts, tasks, poll, [&](int /*part*/, Index task) {
      const Range rows = cuts[task];
      const Range entries{a.row_start[rows.begin], a.row_start[rows.end]};
      if (!checked && first == 0 &&
          !kernels.all_below(a.column.data() + entries.begin, entries.size(), a.columns)) {
        check_columns(a, {0, rows.end});
      }
      Rows<T, Integer> job = job_for(a, rows, panel, c);
      job.c += first + (row_of ? 0 : rows.begin * c.stride);
      job.row_of = row_of ? row_of + rows.begin : nullptr;
      job.prefetch = panels.prefetch;
      kernels.multiply(job);
    });
  }
  return parts;
}

}  // namespace

template <class T, class Integer>
void multiply_sparse(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b,
                     Output<T> c, const Poll& poll, const Integer* row_of) {
  multiply_by_panels(context, a, b, c, poll, row_of, true);
}

template <class T, class Integer>
int check_and_multiply(Context& context, const SparseView<T, Integer>& a, MatrixView<T> b,
                       Output<T> c) {
  return multiply_by_panels<T, Integer>(context, a, b, c, {}, nullptr, false);
}

template <class T, class Integer>
void multiply_rows(Isa isa, const SparseView<T, Integer>& a, Range rows, MatrixView<T> b,
                   Output<T> c) {
  kernels_for<T, Integer>(isa).multiply(job_for(a, rows, b, c));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define LONGGRAIN_INSTANTIATE(T, Integer)                                                          \
  template void multiply_sparse(Context&, const SparseView<T, Integer>&, MatrixView<T>, Output<T>, \
                                const Poll&, const Integer*);                                      \
  template int check_and_multiply(Context&, const SparseView<T, Integer>&, MatrixView<T>,          \
                                  Output<T>);                                                      \
  template void multiply_rows(Isa, const SparseView<T, Integer>&, Range, MatrixView<T>, Output<T>);
// NOLINTEND(bugprone-macro-parentheses)

LONGGRAIN_INSTANTIATE(float, std::int32_t)
LONGGRAIN_INSTANTIATE(float, std::int64_t)
LONGGRAIN_INSTANTIATE(double, std::int32_t)
LONGGRAIN_INSTANTIATE(double, std::int64_t)

}  // namespace longgrain::spmm
