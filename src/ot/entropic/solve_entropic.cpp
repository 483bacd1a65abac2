#include "ot/entropic/solve_entropic.hpp"

#include "base/text.hpp"

namespace longgrain::ot {

template <class T>
Result solve_entropic(MatrixView<T>, std::span<const double>, std::span<const double>, double,
                      const Options&, Context&) {
  reject("reg is Entropic, which this build cannot solve");
}

template Result solve_entropic(MatrixView<float>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);
template Result solve_entropic(MatrixView<double>, std::span<const double>, std::span<const double>,
                               double, const Options&, Context&);

}  // namespace longgrain::ot
