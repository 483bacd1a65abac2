#include "base/isa.hpp"
#include "ot/tiles/kernels/kernels.hpp"

namespace longgrain::ot::tiles {

Kernels kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::tile_kernels();
  if (isa == Isa::kAvx2) return avx2::tile_kernels();
#endif
  return isa == Isa::kReference ? reference::tile_kernels() : baseline::tile_kernels();
}

}  // namespace longgrain::ot::tiles
