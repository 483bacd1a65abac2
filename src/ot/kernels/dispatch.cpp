#include "base/isa.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::ot {
namespace {

template <class T>
struct Variant {
  Kernels<T> (*matrix)();
  TreeKernels (*tree)();
};

template <class T>
Variant<T> variant_for(Isa isa) {
  switch (isa) {
    case Isa::kReference:
      return {reference::ot_kernels<T>, reference::tree_kernels};
#ifdef LONGGRAIN_X86_KERNELS
    case Isa::kAvx2:
      return {avx2::ot_kernels<T>, avx2::tree_kernels};
    case Isa::kAvx512:
      return {avx512::ot_kernels<T>, avx512::tree_kernels};
#endif
    default:
      return {baseline::ot_kernels<T>, baseline::tree_kernels};
  }
}

}  // namespace

template <class T>
Kernels<T> kernels_for(Isa isa) {
  return variant_for<T>(isa).matrix();
}

TreeKernels tree_kernels_for(Isa isa) { return variant_for<double>(isa).tree(); }

template Kernels<float> kernels_for(Isa);
template Kernels<double> kernels_for(Isa);

}  // namespace longgrain::ot
