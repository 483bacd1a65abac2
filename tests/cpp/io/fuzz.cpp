// For libFuzzer: `make fuzz`. Beyond crashes, it looks for a malformed result, and for a text whose
// outcome depends on where it is cut into blocks and chunks.
#include <cstddef>
#include <cstdint>

#include "io/outcomes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace longgrain::io;
  using namespace longgrain::io::testing;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto length = static_cast<std::int64_t>(size);
  const Cutting whole{length + 1, length + 1};
  const Cutting fine{1 + (length % 29), 1 + (length % 5)};
  SvmlightOptions options;
  options.threads = 1;
  if (length % 3 == 0) options.features = length % 16;
  if (length % 7 < 2) options.zero_based = length % 7 == 0;
#ifdef LONGGRAIN_FUZZ_SVMLIGHT
  require(svmlight_outcome(text, whole, options) == svmlight_outcome(text, fine, options), "cuts");
#else
  require(market_outcome(text, whole, options) == market_outcome(text, fine, options), "cuts");
#endif
  return 0;
}
