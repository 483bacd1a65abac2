#include "longgrain/ot/solve.hpp"

#include <utility>

#include "base/text.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/cuda/open_stream.hpp"
#include "ot/cuda/solve.hpp"
#include "ot/entropic/solve_entropic.hpp"
#include "ot/pipeline.hpp"
#include "ot/surcharges.hpp"

namespace longgrain::ot {
namespace {

template <class T>
Result solve_for_sparse_plan(MatrixView<T> matrix, std::span<const double> a,
                             std::span<const double> b, const Objective& objective,
                             const Options& options, Context& context) {
  Masses masses = masses_for(a, matrix.rows, b, matrix.columns, options);
  auto [dense, transposed] = read_dense_input(matrix, context, reading_for(objective, options));
  const DenseCost<T>* plain = dense.get();
  return solve_source<T>({std::move(dense), plain, transposed}, std::move(masses), objective,
                         options, context);
}

template <class T>
Result solve_objective(MatrixView<T> matrix, std::span<const double> a, std::span<const double> b,
                       const Options& options, Context& context) {
  const Objective objective = read_objective(options, matrix.rows, matrix.columns, context);
  if (objective.entropic > 0) {
    return solve_entropic(matrix, a, b, objective.entropic, options, context);
  }
  if (objective.surcharges.empty())
    return solve_for_sparse_plan(matrix, a, b, objective, options, context);
  const Buffer<double> sum = add_surcharges(matrix, objective.surcharges, context);
  return without_surcharges(
      [&] {
        return solve_for_sparse_plan(row_major(sum.data(), matrix.rows, matrix.columns), a, b,
                                     objective, options, context);
      },
      [&](std::span<Arc> arcs) {
        for (Arc& arc : arcs) arc.cost = matrix(arc.row, arc.column);
      });
}

template <class T>
Result solve_matrix(MatrixView<T> matrix, std::span<const double> a, std::span<const double> b,
                    const Options& options) {
  Context context(options);
  if (options.device) {
    device::Stream stream = cuda::open_stream(*options.device);
    return cuda::solve_matrix(matrix, a, b, options, stream, context);
  }
  check_size(matrix.rows, matrix.columns);
  if (matrix.data == nullptr) reject("cost has no data");
  return with_summary(solve_objective(matrix, a, b, options, context), context);
}

}  // namespace

Method parse_method(std::string_view name) {
  if (name == "auto") return Method::kAuto;
  if (name == "drot") return Method::kDrot;
  if (name == "drot-dense") return Method::kDrotDense;
  if (name == "sinkhorn") return Method::kSinkhorn;
  reject("method is '", name, "', but must be 'auto', 'drot', 'drot-dense' or 'sinkhorn'");
}

Result solve(MatrixView<double> cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  return solve_matrix(cost, a, b, options);
}

Result solve(MatrixView<float> cost, std::span<const double> a, std::span<const double> b,
             const Options& options) {
  return solve_matrix(cost, a, b, options);
}

}  // namespace longgrain::ot
