#include <algorithm>
#include <string>

#include "io/chunks.hpp"
#include "io/market.hpp"

namespace longgrain::io {
namespace {

std::string take_in_lower_case(Cursor& cursor) {
  cursor.find_word();
  std::string word(cursor.take_word());
  for (char& c : word) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return word;
}

Field take_field(Cursor& cursor) {
  const std::string word = take_in_lower_case(cursor);
  if (word == "real" || word == "double") return Field::kReal;
  if (word == "integer" || word == "unsigned-integer") return Field::kInteger;
  if (word == "pattern") return Field::kPattern;
  if (word == "complex") cursor.fail("the values are complex, but only real ones can be read");
  cursor.fail("the field is ", quote(word), ", but must be real, integer or pattern");
}

Symmetry take_symmetry(Cursor& cursor) {
  const std::string word = take_in_lower_case(cursor);
  if (word == "general") return Symmetry::kGeneral;
  if (word == "symmetric" || word == "hermitian") return Symmetry::kSymmetric;
  if (word == "skew-symmetric") return Symmetry::kSkew;
  cursor.fail("the symmetry is ", quote(word),
              ", but must be general, symmetric or skew-symmetric");
}

void take_banner(Cursor& cursor, MarketHeader& header) {
  std::string word = take_in_lower_case(cursor);
  if (word == "%" || word == "%%") word += take_in_lower_case(cursor);
  if (word != "%%matrixmarket" && word != "%matrixmarket") {
    cursor.fail("a Matrix Market file must start with a line such as ",
                "'%%MatrixMarket matrix coordinate real general'");
  }
  word = take_in_lower_case(cursor);
  if (word != "matrix") cursor.fail("the object is ", quote(word), ", but must be matrix");
  word = take_in_lower_case(cursor);
  header.dense = word == "array";
  if (!header.dense && word != "coordinate") {
    cursor.fail("the format is ", quote(word), ", but must be coordinate or array");
  }
  header.field = take_field(cursor);
  header.symmetry = take_symmetry(cursor);
  if (header.dense && header.field == Field::kPattern) {
    cursor.fail("a pattern must have the coordinate format, not array");
  }
}

Index dense_entries(const Cursor& cursor, const MarketHeader& header) {
  Index all = 0;
  if (__builtin_mul_overflow(header.rows, header.columns, &all)) {
    cursor.fail("an array of ", header.rows, " x ", header.columns, " has over 2^63 entries");
  }
  if (header.symmetry == Symmetry::kGeneral) return all;
  return ((all - header.rows) / 2) + (header.symmetry == Symmetry::kSkew ? 0 : header.rows);
}

void take_sizes(Cursor& cursor, MarketHeader& header) {
  const auto take = [&](Index& size) { return cursor.find_word() && cursor.take_count(size); };
  if (!take(header.rows) || !take(header.columns) || (!header.dense && !take(header.entries)) ||
      cursor.find_word()) {
    cursor.fail("this line must give the numbers of rows",
                header.dense ? " and columns" : ", columns and entries",
                ", each a whole number below 2^63 - 1");
  }
  if (header.symmetry != Symmetry::kGeneral && header.rows != header.columns) {
    cursor.fail("the matrix is ", header.rows, " x ", header.columns,
                ", but its symmetry needs a square");
  }
  if (header.dense) header.entries = dense_entries(cursor, header);
}

}  // namespace

MarketHeader read_market_header(LineBlocks& blocks, Monitor& monitor) {
  MarketHeader header;
  bool has_banner = false;
  for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
    monitor.poll();
    try {
      if (!has_banner) {
        Cursor banner(block, '\n');  // Here % opens no comment.
        has_banner = banner.find_content();
        if (has_banner) {
          take_banner(banner, header);
          banner.finish_line();
        }
        header.lines += banner.lines();
        block = banner.rest();
      }
      Cursor cursor(block, '%');
      const bool has_sizes = cursor.find_content();
      if (has_sizes) {
        take_sizes(cursor, header);
        cursor.finish_line();
      }
      header.lines += cursor.lines();
      header.rest = cursor.rest();
      if (has_sizes) return header;
    } catch (const LineError& error) {
      reject_line(blocks.source(), header.lines, error);
    }
  }
  if (!has_banner) reject(blocks.source().name, ": the file is empty");
  reject(blocks.source().name, ", line ", header.lines, ": the file ends before the matrix's size");
}

}  // namespace longgrain::io
