#include "longgrain/io/ratings.hpp"

#include <gtest/gtest.h>

#include <string>

#include "base/scramble.hpp"
#include "train/rejects.hpp"

namespace longgrain::io {
namespace {

TEST(Ratings, AreParsedAndMerged) {
  const RatingsFormat format{.delimiter = "::", .width = 4, .time_column = 3};
  RatingsData data = parse_ratings("a:b::007::4::9\na:b::7::2::1\n\na:b::007::1::3", format);
  EXPECT_EQ(data.user_ids, std::vector<std::string>{"a:b"});
  EXPECT_EQ(data.item_ids, (std::vector<std::string>{"007", "7"}));
  EXPECT_EQ(data.item, (std::vector{0, 1, 0}));
  EXPECT_EQ(merge_repeats(data, Repeats::kLast), 1);
  EXPECT_EQ(data.value, (std::vector{4.0, 2.0}));
  data.item[0] = 2;
  EXPECT_REJECTS(merge_repeats(data, Repeats::kLast), "an id for each");
  EXPECT_REJECTS(parse_ratings("", {.rating_column = 3}), "column 3 is wanted");
}

// The text is in an array of exactly its size, so that the sanitizer sees any read beyond it.
TEST(Ratings, AnyTextIsReadOrRefusedWithItsLine) {
  const std::vector<std::string> pieces{"\"", "\n", " ",  "\t",         "#",   "1",   "-",
                                        ":",  ",",  "::", "2024-01-02", "T09", "e99", "a"};
  int read = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const std::string delimiter = std::vector{",", "::", " "}[seed % 3];
    std::string text;
    for (const char* cell : {"u", "i", "4"}) text += cell + delimiter;
    for (std::uint64_t key = 8 * seed; key <= (8 * seed) + (seed % 7); ++key) {
      text += pieces[scrambled_below(key, std::ssize(pieces))];
    }
    const std::vector<char> exact(text.begin(), text.end());
    try {
      const RatingsData data = parse_ratings(
          {exact.data(), exact.size()}, {.delimiter = delimiter, .width = 4, .time_column = 3});
      EXPECT_EQ(data.value.at(0), 4) << text;
      ++read;
    } catch (const std::invalid_argument& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("line ")) << text;
    }
  }
  EXPECT_GT(read, 300);
}

}  // namespace
}  // namespace longgrain::io
