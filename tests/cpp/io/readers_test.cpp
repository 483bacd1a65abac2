#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

#include "base/text.hpp"
#include "io/outcomes.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::io::testing {
namespace {

const std::filesystem::path& corpus() {
  static const auto folder = std::filesystem::path(LONGGRAIN_TESTS_DIR) / "io" / "corpus";
  return folder;
}

SvmlightOptions on_threads(int threads) {
  SvmlightOptions options;
  options.threads = threads;
  return options;
}

template <class Outcome>
void expect_wherever_cut(const Outcome& outcome, std::string_view text, const std::string& wanted) {
  for (Index block = 1; block <= std::ssize(text) + 1; ++block) {
    EXPECT_EQ(outcome(text, Cutting{block, 1 + (block % 7)}, on_threads(1)), wanted) << block;
  }
}

TEST(Svmlight, ReadsTheSameWhereverTheTextIsCut) {
  expect_wherever_cut(svmlight_outcome,
                      "\xef\xbb\xbf# top\r\n+1 3:.5 1:-2e0 #4:1\r\n\r\n-1\r2.5 qid:-7\t2:1D1",
                      "3x3[0 2 2 3][0 2 1][-2 0.5 10][1 -1 2.5][0 0 -7]");
  expect_wherever_cut(svmlight_outcome, "1 1:1\r\n\r\n\r1 2:1 2:1\r\n1 x\r\n",
                      "text, line 4: index 2 appears twice");
  expect_wherever_cut(svmlight_outcome, "1 1:1\n2 3000000000:2\n3 2:3\n",
                      "3x3000000000[0 1 2 3][0 2999999999 1][1 2 3][1 2 3][]");
}

TEST(MatrixMarket, ReadsTheSameWhereverTheTextIsCut) {
  const std::string head =
      "\n%%MatrixMarket matrix coordinate real symmetric\r\n%\r\n\r\n2 2 2\r\n";
  expect_wherever_cut(market_outcome, head + "2 1 5\r\n% x\r\n1 1 3", "2x2[0 2 3][0 1 0][3 5 5]");
  expect_wherever_cut(market_outcome, head + "2 1 5\n1 1 3\n\n2 2 1\nx\n",
                      "text, line 9: this is entry 3, but line 5 promises only 2");
}

TEST(Readers, ThreadsChangeNeitherTheResultNorTheFirstError) {
  constexpr int kLines = 3000;
  constexpr Cutting kSmall{4000, 50};
  std::string svmlight;
  std::string market =
      concat("%%MatrixMarket matrix coordinate real general\n50 50 ", kLines, "\n");
  for (int line = 0; line < kLines; ++line) {
    svmlight += concat(line, " 99:", line / 7.0, " ", 1 + (line % 50), ":1\n");
    market += concat(1 + (line * 7 % 50), " ", 1 + (line % 13), " ", line / 7.0, "\n");
  }
  for (const bool faulty : {false, true}) {
    for (int place = 10; faulty && place < 20; ++place) {
      for (std::string* text : {&svmlight, &market}) (*text)[text->size() * place / 20] = '?';
    }
    const std::string rows = svmlight_outcome(svmlight, {}, on_threads(1));
    const std::string matrix = market_outcome(market, {}, on_threads(1));
    EXPECT_EQ(rows.starts_with("text, line 1"), faulty);
    EXPECT_EQ(matrix.starts_with("text, line 1"), faulty);
    for (const int threads : {2, 5}) {
      EXPECT_EQ(svmlight_outcome(svmlight, kSmall, on_threads(threads)), rows);
      EXPECT_EQ(market_outcome(market, kSmall, on_threads(threads)), matrix);
    }
  }
}

TEST(Readers, PassTheFuzzersCorpus) {
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus())) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path());
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string text{std::istreambuf_iterator<char>(file), {}};
    expect_wherever_cut(svmlight_outcome, text, svmlight_outcome(text));
    expect_wherever_cut(market_outcome, text, market_outcome(text));
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST(Readers, ReadFilesAndReportMissingOnes) {
  const MarketMatrix matrix = read_matrix_market(from_file(corpus() / "matrix_market" / "array"));
  EXPECT_EQ(described(std::get<DenseRows>(matrix)), "3x3[0 -1 -150 1 0 -2 150 2 0]");
  EXPECT_THROW(std::ignore = read_svmlight(from_file(corpus() / "absent")), std::system_error);
}

TEST(Readers, CanBeCancelled) {
  SvmlightOptions options;
  options.cancelled = [] { return true; };
  EXPECT_THROW(std::ignore = read_svmlight(from_text("1 1:1"), options), Cancelled);
  EXPECT_THROW(std::ignore = read_matrix_market(from_text("%"), options), Cancelled);
}

}  // namespace
}  // namespace longgrain::io::testing
