// What reading a text leads to, as a string, so that the tests and the fuzzer can compare two ways
// of reading it. A result that breaks the readers' promises throws std::logic_error.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <string>

#include "io/market.hpp"
#include "io/svmlight.hpp"

namespace longgrain::io::testing {

inline void require(bool promise, const char* what) {
  if (!promise) throw std::logic_error(what);
}

template <class T>
std::string listed(const std::vector<T>& values) {
  std::string text = "[";
  for (const T value : values) {
    std::array<char, 32> digits{};
    text += text.size() > 1 ? " " : "";
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
  return text + "]";
}

template <class Integer>
std::string described(const SparseMatrix<double, Integer>& matrix) {
  require(std::ssize(matrix.row_start) == matrix.rows + 1, "an offset for each row");
  require(std::ranges::is_sorted(matrix.row_start) && matrix.row_start[0] == 0, "rising offsets");
  require(matrix.row_start.back() == std::ssize(matrix.value), "no spare entries");
  require(matrix.column.size() == matrix.value.size(), "a column for each value");
  for (Index row = 0; row < matrix.rows; ++row) {
    Index previous = -1;
    for (Index at = matrix.row_start[row]; at < matrix.row_start[row + 1]; ++at) {
      require(matrix.column[at] > previous && matrix.column[at] < matrix.columns, "sorted rows");
      previous = matrix.column[at];
    }
  }
  return std::to_string(matrix.rows) + "x" + std::to_string(matrix.columns) +
         listed(matrix.row_start) + listed(matrix.column) + listed(matrix.value);
}

inline std::string described(const SparseRows& rows) {
  return std::visit([](const auto& matrix) { return described(matrix); }, rows);
}

inline std::string described(const DenseRows& matrix) {
  require(std::ssize(matrix.value) == matrix.rows * matrix.columns, "a value for each entry");
  return std::to_string(matrix.rows) + "x" + std::to_string(matrix.columns) + listed(matrix.value);
}

inline std::string message(const std::invalid_argument& error) {
  const std::string text = error.what();
  require(std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }), "plain messages");
  return text;
}

inline std::string svmlight_outcome(std::string_view text, Cutting cutting = {},
                                    const SvmlightOptions& options = {}) {
  const Source source = from_text(text);
  try {
    const SvmlightData data = read_svmlight(std::span(&source, 1), options, cutting).front();
    require(data.query_ids.empty() || data.query_ids.size() == data.labels.size(), "all query ids");
    return described(data.features) + listed(data.labels) + listed(data.query_ids);
  } catch (const std::invalid_argument& error) {
    return message(error);
  }
}

inline std::string market_outcome(std::string_view text, Cutting cutting = {},
                                  const Controls& controls = {}) {
  constexpr Index kMostRows = 20'000;  // A few digits may rightly ask for gigabytes.
  const Source source = from_text(text);
  Context context(controls);
  LineBlocks blocks(source, cutting);
  try {
    const MarketHeader header = read_market_header(blocks, context.monitor);
    std::vector<MarketEntries> chunks = read_market_entries(blocks, header, context);
    if (header.rows > kMostRows) return "too tall to assemble";
    return std::visit([](const auto& matrix) { return described(matrix); },
                      assemble(header, std::move(chunks), source.name, context));
  } catch (const std::invalid_argument& error) {
    return message(error);
  }
}

}  // namespace longgrain::io::testing
