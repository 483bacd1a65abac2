// How both ends of a connection prove that they know the secret. Nothing here touches a socket.
//
//   listener  Challenge  magic:6  version:2  nonce:32
//   caller    Answer     magic:6  version:2  nonce:32  from:8  to:8  epoch:4  stripe:4  proof:32
//   listener  Verdict    code:1  proof:32
//
// The caller proves first, so a stranger who calls gets nothing to try guesses against.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "hub/net/connection.hpp"

namespace longgrain::hub {

using Challenge = std::array<std::byte, 40>;
using Answer = std::array<std::byte, 96>;
using Verdict = std::array<std::byte, 33>;

struct Judgement {
  Verdict verdict{};
  std::optional<Hello> hello;  // If the caller is let in.
};

// The listener's side.
Challenge make_challenge();
Judgement judge_answer(std::string_view secret, std::uint64_t id, const Challenge& challenge,
                       const Answer& answer);

// The caller's. Both throw ProtocolError, with the reason.
Answer make_answer(std::string_view secret, const Challenge& challenge, const Hello& hello);
void check_verdict(std::string_view secret, const Challenge& challenge, const Answer& answer,
                   const Verdict& verdict);

}  // namespace longgrain::hub
