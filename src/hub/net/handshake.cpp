#include "hub/net/handshake.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "hub/little_endian.hpp"
#include "hub/net/secret.hpp"

namespace longgrain::hub {
namespace {

constexpr std::string_view kMagic = "LG-HUB";
constexpr std::size_t kVersionAt = 6;
constexpr std::size_t kNonceAt = 8;
constexpr std::size_t kHelloAt = 40;
constexpr std::size_t kProofAt = 64;

enum class Code : std::uint8_t { kAccepted, kOtherProtocol, kOtherSecret, kOtherMember };
enum class Side : std::uint8_t { kCaller = 'C', kListener = 'L' };

bool has_magic(const std::byte* message) {
  return std::memcmp(message, kMagic.data(), kMagic.size()) == 0;
}

// Each side's nonce defeats a replay, and the side's letter a reflection.
Token proof(std::string_view secret, Side side, const Challenge& challenge, const Answer& answer) {
  std::array<std::byte, 1 + sizeof(Challenge) + kProofAt> text{static_cast<std::byte>(side)};
  std::ranges::copy(challenge, &text[1]);
  std::copy_n(answer.begin(), kProofAt, &text[1 + challenge.size()]);
  return sign(secret, text);
}

Judgement refusal(Code code) { return {{static_cast<std::byte>(code)}, std::nullopt}; }

}  // namespace

Challenge make_challenge() {
  Challenge challenge{};
  std::memcpy(challenge.data(), kMagic.data(), kMagic.size());
  store_little(&challenge[kVersionAt], kProtocolVersion);
  std::ranges::copy(random_token(), &challenge[kNonceAt]);
  return challenge;
}

Answer make_answer(std::string_view secret, const Challenge& challenge, const Hello& hello) {
  if (!has_magic(challenge.data())) throw ProtocolError("the peer is no member of a hub");
  const auto version = load_little<std::uint16_t>(&challenge[kVersionAt]);
  if (version != kProtocolVersion) {
    throw ProtocolError(concat("the peer speaks version ", version, " of the protocol, not ",
                               kProtocolVersion, "; give all members one release of longgrain"));
  }
  Answer answer{};
  std::ranges::copy(make_challenge(), answer.begin());
  store_little(&answer[kHelloAt], hello.from);
  store_little(&answer[kHelloAt + 8], hello.to);
  store_little(&answer[kHelloAt + 16], hello.epoch);
  store_little(&answer[kHelloAt + 20], hello.stripe);
  std::ranges::copy(proof(secret, Side::kCaller, challenge, answer), &answer[kProofAt]);
  return answer;
}

Judgement judge_answer(std::string_view secret, std::uint64_t id, const Challenge& challenge,
                       const Answer& answer) {
  if (!has_magic(answer.data()) ||
      load_little<std::uint16_t>(&answer[kVersionAt]) != kProtocolVersion) {
    return refusal(Code::kOtherProtocol);
  }
  if (!same_token(proof(secret, Side::kCaller, challenge, answer), &answer[kProofAt])) {
    return refusal(Code::kOtherSecret);
  }
  const Hello hello{load_little<std::uint64_t>(&answer[kHelloAt]),
                    load_little<std::uint64_t>(&answer[kHelloAt + 8]),
                    load_little<std::uint32_t>(&answer[kHelloAt + 16]),
                    load_little<std::uint32_t>(&answer[kHelloAt + 20])};
  if (hello.to != id) return refusal(Code::kOtherMember);
  Verdict verdict{static_cast<std::byte>(Code::kAccepted)};
  std::ranges::copy(proof(secret, Side::kListener, challenge, answer), &verdict[1]);
  return {verdict, hello};
}

void check_verdict(std::string_view secret, const Challenge& challenge, const Answer& answer,
                   const Verdict& verdict) {
  const auto code = static_cast<Code>(verdict[0]);
  if (code == Code::kOtherSecret) {
    throw ProtocolError("the peer has another secret; give all members the same one");
  }
  if (code == Code::kOtherMember) throw ProtocolError("another member listens there now");
  if (code != Code::kAccepted) throw ProtocolError("the peer speaks another protocol");
  if (!same_token(proof(secret, Side::kListener, challenge, answer), &verdict[1])) {
    throw ProtocolError("the peer did not prove that it knows the secret");
  }
}

}  // namespace longgrain::hub
