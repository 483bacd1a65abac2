#include "hub/net/handshake.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "hub/net/secret.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

constexpr std::string_view kSecret = "ours";
constexpr Hello kHello{.from = 0x0102030405060708, .to = 7, .epoch = 3, .stripe = 2};

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct HubHandshake : testing::Test {
  Challenge challenge = make_challenge();
  Answer answer = make_answer(kSecret, challenge, kHello);
  Judgement judgement = judge_answer(kSecret, kHello.to, challenge, answer);
};

TEST(HubSecret, SignsAsRfc4231Does) {
  EXPECT_EQ(keyed_digest("Jefe", "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(keyed_digest(std::string(131, '\xaa'),
                         "Test Using Larger Than Block-Size Key - Hash Key First"),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
  EXPECT_NE(random_secret(), random_secret());
}

TEST_F(HubHandshake, LetsInACallerWithTheSecret) {
  const Hello heard = judgement.hello.value_or(Hello{});
  EXPECT_EQ(std::tie(heard.from, heard.to, heard.epoch, heard.stripe),
            std::tie(kHello.from, kHello.to, kHello.epoch, kHello.stripe));
  EXPECT_NO_THROW(check_verdict(kSecret, challenge, answer, judgement.verdict));
}

TEST_F(HubHandshake, HasTheBytesThatTheManualGives) {
  using namespace std::string_literals;
  const std::string said = text_of(answer);
  EXPECT_EQ(text_of(challenge).substr(0, 8), "LG-HUB\1\0"s);
  EXPECT_EQ(said.substr(0, 8), "LG-HUB\1\0"s);
  EXPECT_EQ(said.substr(40, 24), "\10\7\6\5\4\3\2\1\7\0\0\0\0\0\0\0\3\0\0\0\2\0\0\0"s);
  const auto proof = [&](char side) {
    const std::string covered = side + text_of(challenge) + said.substr(0, 64);
    return text_of(sign(kSecret, std::as_bytes(std::span(covered))));
  };
  EXPECT_EQ(said.substr(64), proof('C'));
  EXPECT_EQ(text_of(judgement.verdict), '\0' + proof('L'));
}

TEST_F(HubHandshake, GivesACallerWithAnotherSecretOnlyTheReason) {
  const Judgement refusal = judge_answer("theirs", kHello.to, challenge, answer);
  EXPECT_FALSE(refusal.hello);
  EXPECT_EQ(refusal.verdict, Verdict{std::byte{2}});
  EXPECT_FAILS(check_verdict(kSecret, challenge, answer, refusal.verdict), ProtocolError,
               "another secret");
}

TEST_F(HubHandshake, TellsACallerThatAnotherMemberHasThePort) {
  const Judgement refusal = judge_answer(kSecret, kHello.to + 1, challenge, answer);
  EXPECT_FALSE(refusal.hello);
  EXPECT_FAILS(check_verdict(kSecret, challenge, answer, refusal.verdict), ProtocolError,
               "another member");
}

TEST_F(HubHandshake, NamesTheVersionOfAnotherRelease) {
  challenge[6] = std::byte{2};
  EXPECT_FAILS(make_answer(kSecret, challenge, kHello), ProtocolError, "speaks version 2");
  challenge[0] = std::byte{'H'};
  EXPECT_FAILS(make_answer(kSecret, challenge, kHello), ProtocolError, "no member of a hub");
}

TEST_F(HubHandshake, RefusesEveryChangedByte) {
  for (std::size_t at = 0; at < answer.size(); ++at) {
    Answer changed = answer;
    changed[at] ^= std::byte{1};
    EXPECT_FALSE(judge_answer(kSecret, kHello.to, challenge, changed).hello) << at;
  }
  for (std::size_t at = 0; at < judgement.verdict.size(); ++at) {
    Verdict changed = judgement.verdict;
    changed[at] ^= std::byte{1};
    EXPECT_THROW(check_verdict(kSecret, challenge, answer, changed), ProtocolError) << at;
  }
}

TEST_F(HubHandshake, RefusesProofsThatAreRepeatedOrEchoed) {
  EXPECT_FALSE(judge_answer(kSecret, kHello.to, make_challenge(), answer).hello);
  const Answer later = make_answer(kSecret, challenge, kHello);
  EXPECT_FAILS(check_verdict(kSecret, challenge, later, judgement.verdict), ProtocolError,
               "did not prove");
  Verdict echo{};
  std::copy(answer.begin() + 64, answer.end(), echo.begin() + 1);
  EXPECT_FAILS(check_verdict(kSecret, challenge, answer, echo), ProtocolError, "did not prove");
}

}  // namespace
}  // namespace longgrain::hub
