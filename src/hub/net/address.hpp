#pragma once

#include <cstdint>
#include <string>

namespace longgrain::hub {

struct Address {
  std::string ip;  // Numeric, of version 4 or 6.
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

}  // namespace longgrain::hub
