#include "io/svmlight.hpp"
#include "base/huge_pages.hpp"

#include <utility>

#include "io/chunks.hpp"
#include "io/rows.hpp"
#include "io/svmlight_lines.hpp"

namespace longgrain::io {
namespace {

using Narrow = SparseMatrix<double, std::int32_t>;
using Wide = SparseMatrix<double, std::int64_t>;

constexpr std::string_view kWayOut = "split the file, and read a part at a time";

void widen(SparseRows& rows, std::string_view name) {
  auto* narrow = std::get_if<Narrow>(&rows);
  if (narrow == nullptr) return;
  require_memory(8.0 * static_cast<double>(narrow->column.size() + narrow->row_start.size()),
                 concat("reading ", name), kWayOut);
  rows = Wide{narrow->rows,
              narrow->columns,
              {narrow->row_start.begin(), narrow->row_start.end()},
              {narrow->column.begin(), narrow->column.end()},
              std::move(narrow->value)};
}

// Gathers the chunks of one file, with indices as they were written.
class SvmlightParser final : public ChunkParser {
 public:
  SvmlightParser(const Source& source, bool allows_zero)
      : name_(source.name), bytes_(source.size ? source.size() : 0), allows_zero_(allows_zero) {}

  Index parse(std::string_view text, int slot) override {
    return slots_[slot].parse(text, allows_zero_);
  }

  void keep(int slot) override {
    const SvmlightLines& lines = slots_[slot];
    bytes_kept_ += lines.bytes;
    entries_ += std::ssize(lines.index);
    least_index = std::min(least_index, lines.least_index);
    most_index = std::max(most_index, lines.most_index);
    const Index rows = std::ssize(data.labels) + std::ssize(lines.label);
    if (std::max({most_index, entries_, rows}) >= kMostNarrow) widen(data.features, name_);
    if (!lines.query.empty()) {
      data.query_ids.resize(data.labels.size());
      append(data.query_ids, lines.query);
    }
    append(data.labels, lines.label);
    std::visit([&](auto& matrix) { append_rows(matrix, lines); }, data.features);
  }

  SvmlightData data;
  Index least_index = std::numeric_limits<Index>::max();
  Index most_index = -1;

 private:
  template <class Integer>
  void append_rows(SparseMatrix<double, Integer>& matrix, const SvmlightLines& lines) {
    const auto before = static_cast<Integer>(matrix.value.size());
    append(matrix.row_start, lines.row_end);
    for (Integer& end : std::span(matrix.row_start).last(lines.row_end.size())) end += before;
    append(matrix.column, lines.index);
    append(matrix.value, lines.value);
    matrix.rows += std::ssize(lines.row_end);
  }

  // Once a fair sample has been read, the file's size foretells an array's. That spares copies,
  // and refuses at once a file that cannot fit. Room that is never written costs no memory.
  template <class To, class From>
  void append(std::vector<To>& to, const std::vector<From>& from) const {
    if (const std::size_t needed = to.size() + from.size(); needed > to.capacity()) {
      double growth = 2;
      if (bytes_ >= bytes_kept_ && bytes_kept_ >= kSampleBytes) {
        growth = 1.125 * static_cast<double>(bytes_) / static_cast<double>(bytes_kept_);
      }
      const double size = growth * static_cast<double>(needed);
      require_memory(size * sizeof(To), concat("reading ", name_), kWayOut);
      reserve_in_huge_pages(to, static_cast<std::size_t>(size));
    }
    to.insert(to.end(), from.begin(), from.end());
  }

  static constexpr Index kSampleBytes = Index{1} << 20;

  std::string_view name_;
  Index bytes_;
  bool allows_zero_;
  Index bytes_kept_ = 0;
  Index entries_ = 0;
  std::vector<SvmlightLines> slots_{kSlots};
};

template <class Integer>
void count_from_zero(SparseMatrix<double, Integer>& matrix, Context& context) {
  const Index entries = std::ssize(matrix.column);
  context.sweep(context.parts_for_pass(entries, 1), entries, 1, [&](int /*part*/, Range range) {
    for (Integer& column : std::span(matrix.column).subspan(range.begin, range.size())) --column;
  });
}

// Returns the columns of the entries that it drops.
template <class Integer>
std::vector<Index> drop_beyond_width(SparseMatrix<double, Integer>& matrix, Monitor& monitor) {
  std::vector<Index> dropped;
  drop_entries(matrix, monitor, [&](Index at, Index /*previous*/) {
    if (matrix.column[at] < matrix.columns) return false;
    dropped.push_back(matrix.column[at]);
    return true;
  });
  return dropped;
}

void set_base_and_width(SvmlightData& data, Index most_index, Index width, Context& context) {
  std::visit(
      [&](auto& matrix) {
        matrix.columns = width;
        if (!data.zero_based) count_from_zero(matrix, context);
        if (most_index - (data.zero_based ? 0 : 1) < width) return;
        std::vector<Index> dropped = drop_beyond_width(matrix, context.monitor);
        std::ranges::sort(dropped);
        data.ignored_entries = std::ssize(dropped);
        data.ignored_features = std::ranges::unique(dropped).begin() - dropped.begin();
      },
      data.features);
}

}  // namespace

std::vector<SvmlightData> read_svmlight(std::span<const Source> sources,
                                        const SvmlightOptions& options, Cutting cutting) {
  if (options.features.value_or(0) < 0) reject("features is negative, but must be at least 0");
  Context context(options);
  std::vector<SvmlightData> files;
  std::vector<Index> most_indices;
  bool zero_based = options.zero_based.value_or(false);
  Index most_index = -1;
  for (const Source& source : sources) {
    LineBlocks blocks(source, cutting);
    const std::string_view first = blocks.next();
    SvmlightParser parser(source, options.zero_based.value_or(true));
    parse_chunks(blocks, first, 0, parser, context);
    SvmlightData& data = files.emplace_back(std::move(parser.data));
    if (data.labels.empty()) reject(source.name, ": the file has no rows");
    if (!data.query_ids.empty()) data.query_ids.resize(data.labels.size());
    zero_based |= parser.least_index == 0;
    most_index = std::max(most_index, most_indices.emplace_back(parser.most_index));
  }
  const Index needed = std::max<Index>(0, most_index + (zero_based ? 1 : 0));
  const Index width = options.features.value_or(needed);
  for (std::size_t at = 0; at < files.size(); ++at) {
    files[at].zero_based = zero_based;
    if (width > kMostNarrow) widen(files[at].features, sources[at].name);
    set_base_and_width(files[at], most_indices[at], width, context);
  }
  return files;
}

std::vector<SvmlightData> read_svmlight(std::span<const Source> sources,
                                        const SvmlightOptions& options) {
  return read_svmlight(sources, options, Cutting());
}

SvmlightData read_svmlight(const Source& source, const SvmlightOptions& options) {
  return std::move(read_svmlight(std::span(&source, 1), options).front());
}

}  // namespace longgrain::io
