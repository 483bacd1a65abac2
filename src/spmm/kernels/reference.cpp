#include <algorithm>

#include "base/index.hpp"
#include "base/isa.hpp"
#include "spmm/kernels/kernels.hpp"

namespace longgrain {
namespace reference {
namespace {

template <class T, class Integer>
void multiply(const spmm::Rows<T, Integer>& job) {
  for (Index row = 0; row < job.count; ++row) {
    T* const c = job.c + ((job.row_of ? job.row_of[row] : row) * job.c_stride);
    if (!job.add) std::fill_n(c, job.width, T{0});
    for (Index entry = job.row_start[row]; entry < job.row_start[row + 1]; ++entry) {
      const T* const b = job.b + (job.column[entry] * job.b_stride);
      for (Index j = 0; j < job.width; ++j) c[j] += job.value[entry] * b[j];
    }
  }
}

template <class Integer>
bool all_below(const Integer* numbers, Index count, Index limit) {
  return std::all_of(numbers, numbers + count,
                     [&](Integer number) { return number >= 0 && number < limit; });
}

}  // namespace

template <class T, class Integer>
spmm::Kernels<T, Integer> spmm_kernels() {
  return {multiply<T, Integer>, all_below<Integer>};
}

}  // namespace reference

template <class T, class Integer>
spmm::Kernels<T, Integer> spmm::kernels_for(Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::spmm_kernels<T, Integer>();
  if (isa == Isa::kAvx2) return avx2::spmm_kernels<T, Integer>();
#endif
  return isa == Isa::kReference ? reference::spmm_kernels<T, Integer>()
                                : baseline::spmm_kernels<T, Integer>();
}

template spmm::Kernels<float, std::int32_t> spmm::kernels_for(Isa);
template spmm::Kernels<float, std::int64_t> spmm::kernels_for(Isa);
template spmm::Kernels<double, std::int32_t> spmm::kernels_for(Isa);
template spmm::Kernels<double, std::int64_t> spmm::kernels_for(Isa);

}  // namespace longgrain
