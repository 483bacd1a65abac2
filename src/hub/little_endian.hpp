// Integers as they stand on the wire and in files.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace longgrain::hub {

template <std::integral Integer>
void store_little(std::byte* at, Integer value) {
  for (std::size_t i = 0; i < sizeof(Integer); ++i) {
    at[i] = static_cast<std::byte>(static_cast<std::uint64_t>(value) >> (8 * i));
  }
}

template <std::integral Integer>
Integer load_little(const std::byte* at) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < sizeof(Integer); ++i) {
    value |= std::to_integer<std::uint64_t>(at[i]) << (8 * i);
  }
  return static_cast<Integer>(value);
}

}  // namespace longgrain::hub
