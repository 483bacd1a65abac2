#include "hub/net/secret.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <boost/hash2/sha2.hpp>
#include <cerrno>
#include <system_error>

#include "hub/little_endian.hpp"

namespace longgrain::hub {
namespace {

std::string hexadecimal(const Token& token) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : token) {
    text += kDigits[std::to_integer<int>(byte) / 16];
    text += kDigits[std::to_integer<int>(byte) % 16];
  }
  return text;
}

}  // namespace

Token random_token() {
  Token token{};
  if (getentropy(token.data(), token.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "the system gives no random bytes");
  }
  return token;
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  while (id == 0) id = load_little<std::uint64_t>(random_token().data());
  return id;
}

std::string random_secret() { return hexadecimal(random_token()); }

Token sign(std::string_view key, std::span<const std::byte> message) {
  boost::hash2::hmac_sha2_256 hash(reinterpret_cast<const unsigned char*>(key.data()), key.size());
  hash.update(message.data(), message.size());
  Token token{};
  std::ranges::transform(hash.result(), token.begin(),
                         [](unsigned char byte) { return std::byte{byte}; });
  return token;
}

std::string keyed_digest(std::string_view key, std::string_view message) {
  return hexadecimal(sign(key, std::as_bytes(std::span(message))));
}

bool same_token(const Token& token, const std::byte* other) {
  volatile unsigned difference = 0;  // Volatile, so that the compiler cannot stop early.
  for (std::size_t i = 0; i < token.size(); ++i) {
    difference = difference | std::to_integer<unsigned>(token[i] ^ other[i]);
  }
  return difference == 0;
}

}  // namespace longgrain::hub
