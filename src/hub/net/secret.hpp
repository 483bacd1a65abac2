#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace longgrain::hub {

// From the system's source of randomness.
std::uint64_t random_id();    // Never 0.
std::string random_secret();  // 64 hexadecimal digits.

// HMAC-SHA256, as 64 hexadecimal digits.
std::string keyed_digest(std::string_view key, std::string_view message);

}  // namespace longgrain::hub
