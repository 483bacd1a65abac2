#include "base/isa.hpp"
#include "ot/kernels/variants.hpp"

namespace longgrain::ot {

template <class T>
Kernels<T> kernels_for(Isa isa) {
  switch (isa) {
    case Isa::kReference:
      return reference::ot_kernels<T>();
#ifdef LONGGRAIN_X86_KERNELS
    case Isa::kAvx2:
      return avx2::ot_kernels<T>();
    case Isa::kAvx512:
      return avx512::ot_kernels<T>();
#endif
    default:
      return baseline::ot_kernels<T>();
  }
}

template Kernels<float> kernels_for(Isa);
template Kernels<double> kernels_for(Isa);

}  // namespace longgrain::ot
