#include "ot/cuda/solve.hpp"

#include <algorithm>
#include <utility>

#include "ot/cost/entry_rules.hpp"
#include "ot/cuda/device_cost.hpp"
#include "ot/cuda/device_dense_iterate.hpp"
#include "ot/cuda/device_matrix.hpp"
#include "ot/cuda/matching.hpp"
#include "ot/pipeline.hpp"
#include "ot/surcharges.hpp"

namespace longgrain::ot::cuda {
namespace {

// The arguments of a solve, but for the costs.
struct Task {
  std::span<const double> a;
  std::span<const double> b;
  Objective objective;
  const Options* options;
  device::Stream* stream;
  Context* context;
};

Task read_task(Index rows, Index columns, std::span<const double> a, std::span<const double> b,
               const Options& options, device::Stream& stream, Context& context) {
  check_size(rows, columns);
  Objective objective = read_objective(options, rows, columns, context);
  if (objective.entropic > 0 || objective.custom != nullptr) {
    reject("device is '", stream.name(), "', but ",
           objective.entropic > 0 ? "Entropic" : "a ColumnRegulariser", " runs only on the CPU");
  }
  return {a, b, std::move(objective), &options, &stream, &context};
}

Result on_device(Result result, const Task& task) {
  result = with_summary(std::move(result), *task.context);
  result.summary.device = task.stream->name();
  return result;
}

template <class T>
Result solve_cost(std::unique_ptr<Panels<T>> panels, std::vector<double> offsets, bool transposed,
                  Masses masses, const Task& task) {
  auto cost = std::make_unique<DeviceCost<T>>(std::move(panels), std::move(offsets), *task.stream);
  const auto make_iterate = [inner = cost.get()](const Problem& problem, const Penalty& penalty,
                                                 Context& context) {
    return std::make_unique<DeviceDenseIterate<T>>(*inner, problem, penalty, context);
  };
  return solve_source<T>(
      {.cost = std::move(cost), .transposed = transposed, .make_iterate = make_iterate},
      std::move(masses), task.objective, *task.options, *task.context);
}

// Checks every entry.
template <class T>
std::vector<RowScan> scan_rows(Entries<T> entries, bool transposed, device::Stream& stream) {
  const auto found = stream.allocate<RowScan>(entries.rows);
  stream.launch(ceil_div(entries.rows, kNodesInBlock), ScanRows<T>{entries, found.data()});
  const std::vector<RowScan> scans = stream.download(found);
  const auto bad = std::ranges::find_if_not(scans, is_valid_cost, &RowScan::lowest);
  if (bad == scans.end()) return scans;
  const Index i = bad - scans.begin();
  entries.data = entries.data + (i * entries.row_stride);
  entries.rows = 1;
  const auto copy = DeviceMatrix<T>(entries, stream).template copy<double>();
  const std::vector<double> row = stream.download(copy->entries().data, entries.columns);
  const Index j = std::ranges::find_if_not(row, is_valid_cost) - row.begin();
  reject_cost(transposed ? j : i, transposed ? i : j, row.at(j));
}

template <class T>
Result solve_whole(std::unique_ptr<DeviceMatrix<T>> matrix, const Task& task) {
  Masses masses = masses_for(task.a, matrix->rows(), task.b, matrix->columns(), *task.options);
  const DenseReading reading = reading_for(task.objective, *task.options);
  const bool transposed = reading.transposes(matrix->entries());
  if (transposed) matrix->transpose();
  if (!has_contiguous_rows(matrix->entries())) matrix = matrix->template copy<T>();
  std::vector<double> offsets =
      offsets_for(scan_rows(matrix->entries(), transposed, *task.stream), reading.one_offset);
  return solve_cost<T>(std::move(matrix), std::move(offsets), transposed, std::move(masses), task);
}

template <class T>
Result solve_surcharged(const DeviceMatrix<T>& cost, const Task& task) {
  device::Stream& stream = *task.stream;
  scan_rows(cost.entries(), false, stream);
  std::unique_ptr<DeviceMatrix<double>> sum;
  for (const MatrixView<double>& surcharge : task.objective.surcharges) {
    const auto addend =
        DeviceMatrix<double>::of(surcharge, "WeightedL1's W", stream, *task.context);
    sum =
        sum ? sum->copy<double>(addend->entries()) : cost.template copy<double>(addend->entries());
  }
  const DeviceCost<T> own(std::make_unique<DeviceMatrix<T>>(cost.entries(), stream),
                          std::vector<double>(cost.rows()), stream);
  return without_surcharges([&] { return solve_whole(std::move(sum), task); },
                            [&](std::span<Arc> arcs) { own.gather(arcs); });
}

}  // namespace

template <class T>
Result solve_matrix(MatrixView<T> cost, std::span<const double> a, std::span<const double> b,
                    const Options& options, device::Stream& stream, Context& context) {
  const Task task = read_task(cost.rows, cost.columns, a, b, options, stream, context);
  if (cost.data == nullptr) reject("cost has no data");
  auto matrix = DeviceMatrix<T>::of(cost, "cost", stream, context);
  if (auto matching = try_matching(matrix->entries(), a, b, options, stream, context))
    return std::move(*matching);
  return on_device(task.objective.surcharges.empty() ? solve_whole(std::move(matrix), task)
                                                     : solve_surcharged(*matrix, task),
                   task);
}

template <class T>
Result solve_panels(std::unique_ptr<Panels<T>> panels, std::span<const double> a,
                    std::span<const double> b, const Options& options, device::Stream& stream,
                    Context& context) {
  const Index rows = panels->rows();
  const Task task = read_task(rows, panels->columns(), a, b, options, stream, context);
  const std::optional<Entries<T>> whole = panels->whole();
  if (auto matching = whole ? try_matching(*whole, a, b, options, stream, context) : std::nullopt)
    return std::move(*matching);
  Masses masses = masses_for(a, rows, b, panels->columns(), options);
  if (task.objective.surcharges.empty()) {
    return on_device(
        solve_cost(std::move(panels), std::vector<double>(rows), false, std::move(masses), task),
        task);
  }
  if (!whole) {
    throw OutOfMemory(
        concat("WeightedL1 needs the matrix of distances, but that would take over a quarter of "
               "what is free on ",
               stream.name(), "; free some of its memory, or solve on the CPU"));
  }
  return on_device(solve_surcharged(DeviceMatrix<T>(*whole, stream), task), task);
}

template Result solve_matrix(MatrixView<float>, std::span<const double>, std::span<const double>,
                             const Options&, device::Stream&, Context&);
template Result solve_matrix(MatrixView<double>, std::span<const double>, std::span<const double>,
                             const Options&, device::Stream&, Context&);
template Result solve_panels(std::unique_ptr<Panels<double>>, std::span<const double>,
                             std::span<const double>, const Options&, device::Stream&, Context&);

}  // namespace longgrain::ot::cuda
