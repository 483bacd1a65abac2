#include "ot/cuda/open_stream.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "base/scramble.hpp"
#include "base/text.hpp"
#include "ot/cuda/backend.hpp"
#include "ot/cuda/solve.hpp"

namespace longgrain::ot::cuda {
namespace {

// Both values are proved, so each must lie within its own gap of the other.
template <class T>
void check_solve(Index rows, Index columns, Options options, device::Stream& stream) {
  constexpr Index kAmpleIterations = 1024;
  std::vector<T> entries(rows * columns);
  for (Index at = 0; T& entry : entries) entry = static_cast<T>(scrambled_fraction(at++));
  const MatrixView<T> cost = row_major(entries.data(), rows, columns);
  options.threads = 1;
  options.max_iter = kAmpleIterations;
  const Result expected = solve(cost, {}, {}, options);
  std::string fault;
  try {
    Context context(options);
    const Result found = solve_matrix(cost, {}, {}, options, stream, context);
    const double allowed = std::max(found.gap, expected.gap) + 1e-9;
    if (found.summary.status == expected.summary.status &&
        std::abs(found.value - expected.value) <= allowed) {
      return;
    }
    fault = concat("gave ", found.value, " (", to_string(found.summary.status),
                   ") where the CPU gives ", expected.value);
  } catch (const std::logic_error& error) {
    fault = concat("failed with \"", error.what(), '"');
  }
  throw std::runtime_error(concat(stream.name(), " cannot be trusted: a small test solve ", fault,
                                  "; use device 'cpu', and please report this"));
}

void check_solves(device::Stream& stream) {
  check_solve<double>(13, 37, {}, stream);
  check_solve<float>(21, 21, {}, stream);  // A matching.
  Options dense;
  dense.method = Method::kDrotDense;
  dense.tol = 1e-2;
  dense.reg = {Quadratic{8}};
  check_solve<float>(7, 9, dense, stream);
  const std::vector<std::int64_t> labels{0, 1, 0, 2, 0, 1, 0};
  dense.reg.emplace_back(GroupLasso{0.1, labels});
  check_solve<float>(7, 9, dense, stream);
}

}  // namespace

device::Stream open_stream(CudaDevice device) {
  static std::mutex guard;
  static std::set<std::pair<const device::Backend*, int>> trusted;
  const std::pair key(&backend(), device.index);
  device::Stream stream(*key.first, device);
  if (const std::scoped_lock lock(guard); trusted.contains(key)) return stream;
  check_solves(stream);
  const std::scoped_lock lock(guard);
  trusted.insert(key);
  return stream;
}

}  // namespace longgrain::ot::cuda
