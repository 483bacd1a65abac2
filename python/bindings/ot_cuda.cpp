#include "array_view.hpp"
#include "ot/cuda/batch.hpp"
#include "ot/cuda/points.hpp"
#include "ot_arguments.hpp"

namespace longgrain::bindings {
namespace {

// A cost matrix, or with a metric, two sets of points.
using Operands = std::vector<ArrayView>;
using Metric = std::optional<std::string_view>;

// The operands, the weights, their precision, and the problem's own terms.
using BatchItem = std::tuple<Operands, Weights, Weights, double, std::vector<Term>>;

template <class T>
ot::Result solve_in(const Operands& operands, Metric metric, const Weights& a, const Weights& b,
                    const ot::Options& options) {
  const MatrixView<T> first = operands.at(0).matrix<T>();
  if (!metric) return ot::solve(first, weights(a), weights(b), options);
  return ot::cuda::solve_points(first, operands.at(1).matrix<T>(), weights(a), weights(b),
                                ot::parse_metric(*metric), options);
}

nb::tuple solve(CudaDevice device, const Operands& operands, Metric metric, const Weights& a,
                const Weights& b, const Objective& objective, double weight_precision,
                std::string_view method, const std::optional<WarmStart>& warm_start,
                const Controls& controls) {
  ot::Options on_device = to_options(objective, weight_precision, method, controls);
  on_device.device = device;
  return run(std::move(on_device), warm_start, [&](const ot::Options& options) {
    return operands.at(0).holds<float>() ? solve_in<float>(operands, metric, a, b, options)
                                         : solve_in<double>(operands, metric, a, b, options);
  });
}

template <class T>
std::vector<ot::Result> solve_batch_in(const std::vector<BatchItem>& problems, Metric metric,
                                       const ot::Options& options) {
  std::vector<ot::BatchItem<T>> matrices;
  std::vector<ot::cuda::PointItem<T>> points;
  for (const auto& [operands, a, b, precision, terms] : problems) {
    const MatrixView<T> first = operands.at(0).template matrix<T>();
    if (metric) {
      points.push_back({first, operands.at(1).template matrix<T>(), weights(a), weights(b),
                        to_regularisers(terms), precision});
    } else {
      matrices.push_back({first, weights(a), weights(b), to_regularisers(terms), precision});
    }
  }
  const nb::gil_scoped_release released;
  return metric ? ot::cuda::solve_batch<T>(points, ot::parse_metric(*metric), options)
                : ot::solve_batch(matrices, options);
}

nb::list solve_batch(CudaDevice device, const std::vector<BatchItem>& problems, Metric metric,
                     const Objective& objective, std::string_view method,
                     const Controls& controls) {
  ot::Options options = to_options(objective, ot::Options().weight_precision, method, controls);
  options.device = device;
  const bool is_narrow = std::get<Operands>(problems.at(0)).at(0).holds<float>();
  return to_python(is_narrow ? solve_batch_in<float>(problems, metric, options)
                             : solve_batch_in<double>(problems, metric, options));
}

}  // namespace

void bind_ot_cuda(nb::module_& module) {
  using namespace nb::literals;
  module.def("ot_cuda_solve", solve, "device"_a, "operands"_a, "metric"_a.none(), "a"_a.none(),
             "b"_a.none(), "objective"_a, "weight_precision"_a, "method"_a, "warm_start"_a.none(),
             "controls"_a);
  module.def("ot_cuda_solve_batch", solve_batch, "device"_a, "problems"_a, "metric"_a.none(),
             "objective"_a, "method"_a, "controls"_a);
}

}  // namespace longgrain::bindings
