// For libFuzzer: `make fuzz`. It reads each input as a stream of frames, and as one message.
#include <cstddef>
#include <cstdint>

#include "hub/parsers.hpp"

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

// Now and then it starts from a valid input, so that no stored seed falls behind the protocol.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  static const std::vector<std::string> samples = longgrain::hub::sample_inputs();
  if (seed % 64 != 0) return LLVMFuzzerMutate(data, size, most);
  return samples[(seed / 64) % samples.size()].copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  longgrain::hub::check_stream(bytes);
  longgrain::hub::check_message(bytes);
  return 0;
}
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
