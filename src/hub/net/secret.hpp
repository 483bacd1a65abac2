#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace longgrain::hub {

using Token = std::array<std::byte, 32>;

// From the system's source of randomness.
Token random_token();
std::uint64_t random_id();    // Never 0.
std::string random_secret();  // 64 hexadecimal digits.

// HMAC-SHA256.
Token sign(std::string_view key, std::span<const std::byte> message);
// The same, as 64 hexadecimal digits.
std::string keyed_digest(std::string_view key, std::string_view message);

// Takes as long wherever they differ.
bool same_token(const Token& token, const std::byte* other);

}  // namespace longgrain::hub
