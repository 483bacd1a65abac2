#include "ot/grid/lattice.hpp"

#include <numeric>

namespace longgrain::ot {

Lattice Lattice::regular(std::span<const Index> shape) {
  Lattice lattice;
  for (const Index length : shape) {
    std::vector<double>& axis = lattice.axes.emplace_back(length);
    std::iota(axis.begin(), axis.end(), 0.0);
  }
  return lattice;
}

Index Lattice::stride(Index axis) const {
  Index stride = 1;
  for (Index later = axis + 1; later < dimensions(); ++later) stride *= length(later);
  return stride;
}

Cloud Lattice::cells() const {
  const Index count = size();
  Cloud cloud{dimensions(), std::vector<double>(count * dimensions())};
  for (Index axis = 0; axis < dimensions(); ++axis) {
    const Index run = stride(axis);
    for (Index cell = 0; cell < count;) {
      for (const double position : axes[axis]) {
        for (const Index end = cell + run; cell < end; ++cell) {
          cloud.coordinates[(cell * dimensions()) + axis] = position;
        }
      }
    }
  }
  return cloud;
}

}  // namespace longgrain::ot
