#include "base/isa.hpp"

#include <cstdlib>
#include <string>

#include "base/text.hpp"

namespace longgrain {

std::string_view to_string(Isa isa) {
  switch (isa) {
    case Isa::kReference:
      return "reference";
    case Isa::kBaseline:
      return "baseline";
    case Isa::kAvx2:
      return "avx2";
    case Isa::kAvx512:
      return "avx512";
  }
  return "unknown";
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas{Isa::kReference, Isa::kBaseline};
#ifdef LONGGRAIN_X86_KERNELS
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    isas.push_back(Isa::kAvx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      isas.push_back(Isa::kAvx512);
    }
  }
#endif
  return isas;
}

Isa select_isa() {
  const std::vector<Isa> isas = supported_isas();
  const char* wanted = std::getenv("LONGGRAIN_SIMD");  // NOLINT(concurrency-mt-unsafe): only read
  if (wanted == nullptr || *wanted == '\0') return isas.back();
  std::string names;
  for (const Isa isa : isas) {
    if (to_string(isa) == wanted) return isa;
    names += concat(names.empty() ? "" : ", ", to_string(isa));
  }
  reject("LONGGRAIN_SIMD is '", wanted, "', but this machine runs only ", names);
}

}  // namespace longgrain
