#include "base/isa.hpp"
#include "ot/entropic/kernels/kernels.hpp"

namespace longgrain::ot::entropic {

Kernels kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::entropic_kernels();
  if (isa == Isa::kAvx2) return avx2::entropic_kernels();
#endif
  return isa == Isa::kReference ? reference::entropic_kernels() : baseline::entropic_kernels();
}

}  // namespace longgrain::ot::entropic
