#include <cmath>
#include <utility>

#include "base/huge_pages.hpp"
#include "io/chunks.hpp"
#include "io/market.hpp"

namespace longgrain::io {
namespace {

Index take_position(Cursor& cursor, std::string_view axis, Index size) {
  if (!cursor.find_word()) cursor.fail("the entry has no ", axis);
  const Cursor start = cursor;
  Index position = 0;
  if (!cursor.take_count(position) || position < 1 || position > size) {
    cursor.fail("the ", axis, " is ", quote(start.word()),
                ", but must be a whole number from 1 to ", size);
  }
  return position - 1;
}

void check_integer(Cursor cursor, double value) {
  constexpr double kAllExact = 0x1p53;
  if (!std::isfinite(value) || value != std::trunc(value)) {
    cursor.fail(quote(cursor.word()), " is not a whole number, but the header says integer");
  }
  if (std::abs(value) < kAllExact) return;
  std::string_view digits = cursor.word();
  if (!is_digit(digits.front())) digits.remove_prefix(1);
  std::uint64_t written = 0;
  const auto [last, error] = std::from_chars(digits.data(), digits.data() + digits.size(), written);
  // With a point or an exponent, it was a float when it was written.
  if (last - digits.data() < std::ssize(digits)) return;
  if (error != std::errc() || std::abs(value) >= 0x1p64 ||
      written != static_cast<std::uint64_t>(std::abs(value))) {
    cursor.fail("the integer ", quote(cursor.word()), " would be rounded, as it is beyond 2^53; ",
                "to allow that, change the header's field to real");
  }
}

double take_value(Cursor& cursor, Field field) {
  if (field == Field::kPattern) return 1;
  if (!cursor.find_word())
    cursor.fail("the entry has no value, but the header does not say pattern");
  const Cursor start = cursor;
  double value = 0;
  if (!cursor.take_number(value)) cursor.fail(why_not_a_number(cursor.word()));
  if (field == Field::kInteger) check_integer(start, value);
  return value;
}

void take_entry(Cursor& cursor, const MarketHeader& header, MarketEntries& entries) {
  const Index row = header.dense ? 0 : take_position(cursor, "row", header.rows);
  const Index column = header.dense ? 0 : take_position(cursor, "column", header.columns);
  const double value = take_value(cursor, header.field);
  if (cursor.find_word()) {
    cursor.fail(quote(cursor.word()),
                " is one word too many, since the header says that a line has ",
                header.dense ? "" : "a row, a column and ",
                header.field == Field::kPattern ? "no value" : "one value");
  }
  if (!header.dense) {
    if (row == column && value != 0 && header.symmetry == Symmetry::kSkew) {
      cursor.fail("this entry is on the diagonal, where a skew-symmetric matrix is 0");
    }
    entries.row.push_back(row);
    entries.column.push_back(column);
    entries.below_diagonal |= row > column;
    entries.above_diagonal |= row < column;
  }
  entries.value.push_back(value);
}

class MarketParser final : public ChunkParser {
 public:
  MarketParser(const MarketHeader& header, std::string_view name) : header_(&header), name_(name) {}

  Index parse(std::string_view text, int slot) override {
    MarketEntries& entries = slots_[slot].entries;
    for (auto* positions : {&entries.row, &entries.column}) positions->clear();
    entries.value.clear();
    entries.below_diagonal = entries.above_diagonal = false;
    Cursor cursor(text, '%');
    for (; cursor.find_content(); cursor.finish_line()) take_entry(cursor, *header_, entries);
    return cursor.lines();
  }

  void check(std::string_view text, int slot) override {
    const Index room = header_->entries - count;
    const Index added = std::ssize(slots_[slot].entries.value);
    if (added > room) {
      Cursor cursor(text, '%');
      for (Index at = 0; cursor.find_content() && at < room; ++at) cursor.finish_line();
      cursor.fail("this is entry ", header_->entries + 1, ", but line ", header_->lines,
                  " promises only ", header_->entries);
    }
    count += added;
    if (count > checked_) {  // Memory is asked for as entries turn up, a stretch at a time.
      constexpr Index kStretch = Index{1} << 23;
      constexpr double kEntryBytes = 24;
      const Index coming = std::min({kStretch, count, header_->entries - count});
      require_memory(kEntryBytes * static_cast<double>(coming), concat("reading more of ", name_),
                     "use a machine with more memory");
      checked_ = count + coming;
    }
  }

  void keep(int slot) override {
    const MarketEntries& entries = slots_[slot].entries;
    const Index size = std::ssize(entries.value);
    if (slabs.empty() || size > slab_room_) open_slab(size);
    MarketEntries& slab = slabs.back();
    slab.row.insert(slab.row.end(), entries.row.begin(), entries.row.end());
    slab.column.insert(slab.column.end(), entries.column.begin(), entries.column.end());
    slab.value.insert(slab.value.end(), entries.value.begin(), entries.value.end());
    slab.below_diagonal |= entries.below_diagonal;
    slab.above_diagonal |= entries.above_diagonal;
    slab_room_ -= size;
    kept_ += size;
  }

  std::vector<MarketEntries> slabs;
  Index count = 0;

 private:
  struct alignas(128) Slot {
    MarketEntries entries;
  };

  // Slabs grow with what has turned up, until they are large enough to lie in huge pages.
  void open_slab(Index least) {
    constexpr Index kMostEntries = Index{1} << 22;
    slab_room_ = std::max(least, std::min({kMostEntries, kept_, header_->entries - kept_}));
    MarketEntries& slab = slabs.emplace_back();
    reserve_in_huge_pages(slab.value, slab_room_);
    if (header_->dense) return;
    reserve_in_huge_pages(slab.row, slab_room_);
    reserve_in_huge_pages(slab.column, slab_room_);
  }

  const MarketHeader* header_;
  std::string_view name_;
  Index checked_ = 0;
  Index kept_ = 0;
  Index slab_room_ = 0;
  std::vector<Slot> slots_{kSlots};
};

}  // namespace

std::vector<MarketEntries> read_market_entries(LineBlocks& blocks, const MarketHeader& header,
                                               Context& context) {
  MarketParser parser(header, blocks.source().name);
  parse_chunks(blocks, header.rest, header.lines, parser, context);
  if (parser.count < header.entries) {
    reject(blocks.source().name, ", line ", header.lines, ": this promises ", header.entries,
           " entries, but the file ends after ", parser.count);
  }
  return std::move(parser.slabs);
}

}  // namespace longgrain::io
