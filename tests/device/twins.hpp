#pragma once

#include <memory>
#include <vector>

#include "../cpp/ot/fixtures.hpp"
#include "ot/cost/bordered_cost.hpp"
#include "ot/cuda/backend.hpp"
#include "ot/cuda/device_cost.hpp"
#include "ot/cuda/device_matrix.hpp"

namespace longgrain::ot {

// The same costs twice: for the reference kernels, and on a device. Some pairs are forbidden, and
// a few nodes have no mass.
template <class T>
struct Twins {
  Twins(Index rows, Index columns, bool bordered = false)
      : matrix(random_values<T>(rows * columns, rows)),
        a(weights(rows + (bordered ? 1 : 0))),
        b(weights(columns + (bordered ? 1 : 0))),
        masses(make_masses(a, std::ssize(a), b, std::ssize(b), kEpsilon)) {
    context.isa = Isa::kReference;
    for (Index at = 5; at < rows * columns; at += 11) matrix[at] = static_cast<T>(kInfinity);
    const MatrixView<T> view = row_major(matrix.data(), rows, columns);
    const std::vector<double> offsets =
        bordered ? std::vector<double>(rows) : random_values(rows, 7, -0.25, 0.25);
    host = std::make_unique<DenseCost<T>>(view, offsets, context.isa);
    auto on_device = std::make_unique<cuda::DeviceCost<T>>(
        cuda::DeviceMatrix<T>::of(view, "cost", stream, context), offsets, stream);
    inner = on_device.get();
    device = std::move(on_device);
    if (!bordered) return;
    host = std::make_unique<BorderedCost>(std::move(host));
    device = std::make_unique<BorderedCost>(std::move(device));
  }

  static std::vector<double> weights(Index count) {
    std::vector<double> values = random_weights(count, count);
    for (Index at = 3; at < count; at += 17) values[at - 1] += std::exchange(values[at], 0);
    return values;
  }

  [[nodiscard]] Potentials random_potentials(double low, double high) const {
    Potentials potentials{random_values(std::ssize(a), 4, low, high),
                          random_values(std::ssize(b), 5, low, high)};
    for (Index at = 3; at < std::ssize(a); at += 17) potentials.u[at] = kAbsent;
    for (Index at = 3; at < std::ssize(b); at += 17) potentials.v[at] = kAbsent;
    return potentials;
  }

  Controls controls{.threads = 1};
  Context context{controls};
  device::Stream stream{cuda::backend(), {}};
  std::vector<T> matrix;
  std::vector<double> a;
  std::vector<double> b;
  Masses masses;
  std::unique_ptr<CostSource> host;
  std::unique_ptr<CostSource> device;
  const cuda::DeviceCost<T>* inner = nullptr;
};

}  // namespace longgrain::ot
