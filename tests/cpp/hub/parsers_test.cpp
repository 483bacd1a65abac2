#include "hub/parsers.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <set>

#include "hub/scratch.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

std::string refusal_of(const Message& message) { return check_message(text_of(encode(message))); }

void mutate(std::string& bytes, std::mt19937& random) {
  constexpr std::array kEdges{'\0', '\1', '\x7f', '\x80', '\xff'};
  const std::size_t at = random() % (bytes.size() + 1);
  const std::size_t length = 1 + (random() % 8);
  const char edge = kEdges[random() % kEdges.size()];
  switch (random() % 5) {
    case 0:
      bytes.erase(at, length);
      break;
    case 1:
      bytes.insert(at, length, edge);
      break;
    case 2:
      bytes.replace(at, length, length, edge);
      break;
    default:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
  }
}

TEST(HubFrames, HaveTheBytesThatTheManualGives) {
  Frame frame{Kind::kPartial, 0x0a0b0c0d, 7, 0x0102030405060708, 4, Block(2)};
  std::fill_n(frame.payload.data(), 2, std::byte{'x'});
  using namespace std::string_literals;
  EXPECT_EQ(text_of(frame),
            "\1\0\2\0\2\0\0\0\15\14\13\12\7\0\0\0\10\7\6\5\4\3\2\1\4\0\0\0\0\0\0\0xx"s);
}

TEST(HubFrames, AreTheSameWhereverTheStreamIsCut) {
  Reading sent;
  std::string stream;
  for (const std::size_t size : {std::size_t{0}, kTrialPayload, std::size_t{0}, std::size_t{1}}) {
    const Frame frame{Kind::kResult, 1, 2, 3, 4, Block(size)};
    std::fill_n(frame.payload.data(), size, std::byte{7});
    stream += sent.frames.emplace_back(text_of(frame));
  }
  for (std::size_t piece = 1; piece < 70; ++piece)
    EXPECT_TRUE(read_in_pieces(stream, piece) == sent);
}

TEST(HubMessages, OfEveryKindAreReadBackAndOnlyWhole) {
  std::set<std::size_t> kinds;
  for (const Message& message : sample_messages()) {
    SCOPED_TRACE(message.index());
    kinds.insert(message.index());
    const std::string bytes = text_of(encode(message));
    EXPECT_EQ(check_message(bytes), "");
    EXPECT_SAYS(check_message(bytes + '\0'), "past its end");
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_SAYS(check_message(bytes.substr(0, size)), "ends too soon");
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Message>);
}

TEST(HubMessages, PastALimitAreRefused) {
  const auto install = std::get<Install>(sample_messages()[Message(Install{}).index()]);
  const auto refusal_with = [&](const std::function<void(View&, Job&)>& change) {
    View view = install.view;
    Job job = install.job.value_or(Job{});
    change(view, job);
    return refusal_of(Install{view, job});
  };
  EXPECT_SAYS(refusal_with([](View& view, Job&) { view.stripes = 0; }), "stripes");
  EXPECT_SAYS(refusal_with([](View& view, Job&) { view.members[1].addresses = {}; }), "addresses");
  EXPECT_SAYS(refusal_with([](View& view, Job&) { view.members[1].bandwidth = NAN; }), "bandwidth");
  EXPECT_SAYS(refusal_with([](View& view, Job&) { view.members.resize(257, view.members[0]); }),
              "members");
  EXPECT_SAYS(refusal_with([](View&, Job& job) { job.sizes[0] = INT64_MAX; }), "chunks");
  EXPECT_SAYS(refusal_with([](View&, Job& job) { job.options.chunk_bytes = 0; }), "chunk_bytes");
  EXPECT_SAYS(refusal_with([](View&, Job& job) { job.options.timeout = NAN; }), "timeout");
  EXPECT_SAYS(refusal_of(Commit{1, std::vector<double>(kMaxTensors + 1)}), "too long a list");
}

TEST(HubParsers, SurviveSeededMutations) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::string> samples = sample_inputs();
  std::array<int, 2> messages{};  // Read, and refused.
  std::array<int, 2> streams{};
  for (std::size_t trial = 0; trial < 20'000; ++trial) {
    std::string bytes = samples[trial % samples.size()];
    for (auto changes = 1 + (random() % 3); changes > 0; --changes) mutate(bytes, random);
    if (trial % 2 == 0) {
      ++messages[check_message(bytes).empty() ? 0 : 1];
    } else {
      ++streams[check_stream(bytes).refusal.empty() ? 0 : 1];
    }
  }
  EXPECT_GT(std::min({messages[0], messages[1], streams[0], streams[1]}), 1000);
}

TEST(HubParsers, SurviveTheFuzzersCorpus) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(LONGGRAIN_TESTS_DIR "/corpus")) {
    const std::string bytes = read_file(entry.path());
    EXPECT_NO_THROW(check_stream(bytes)) << entry.path();
    EXPECT_NO_THROW(check_message(bytes)) << entry.path();
    ++files;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace longgrain::hub
