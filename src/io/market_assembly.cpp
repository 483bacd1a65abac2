#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/huge_pages.hpp"
#include "base/text.hpp"
#include "io/market.hpp"
#include "io/rows.hpp"

namespace longgrain::io {
namespace {

using Slabs = std::vector<MarketEntries>;

constexpr std::string_view kWayOut = "check the sizes in its header, or use a larger machine";

double mirror_sign(Symmetry symmetry) { return symmetry == Symmetry::kSkew ? -1 : 1; }

// The file goes down each column in turn, from the diagonal or just below it if it is mirrored.
DenseRows fill_dense(const MarketHeader& header, const Slabs& slabs, std::string_view name,
                     Monitor& monitor) {
  const Index size = header.rows * header.columns;
  require_memory(8.0 * static_cast<double>(size), concat("the matrix in ", name), kWayOut);
  DenseRows matrix{header.rows, header.columns, {}};
  reserve_in_huge_pages(matrix.value, size);
  matrix.value.resize(size);
  const bool mirrored = header.symmetry != Symmetry::kGeneral;
  const Index below = header.symmetry == Symmetry::kSkew ? 1 : 0;
  Index row = below;
  Index column = 0;
  for (const MarketEntries& slab : slabs) {
    monitor.poll();
    for (const double value : slab.value) {
      if (mirrored)
        matrix.value[(column * header.columns) + row] = mirror_sign(header.symmetry) * value;
      matrix.value[(row * header.columns) + column] = value;
      if (++row < header.rows) continue;
      ++column;
      row = mirrored ? column + below : 0;
    }
  }
  return matrix;
}

// Calls visit(row, column, value) for each entry and mirror image. Each thread has rows of its own,
// and meets their entries in the order of the file.
template <class Visit>
void for_each_entry(const MarketHeader& header, const Slabs& slabs, Context& context,
                    const Visit& visit) {
  constexpr int kMostParts = 8;  // Each reads every entry.
  const int parts = std::min(kMostParts, context.parts_for_pass(header.entries, 1));
  const bool mirrored = header.symmetry != Symmetry::kGeneral;
  const double sign = mirror_sign(header.symmetry);
  for (const MarketEntries& slab : slabs) {
    context.monitor.poll();
    context.team.run(parts, [&](int part) {
      const Range own = Range{0, header.rows}.piece(part, parts);
      const auto owns = [own](Index row) { return row >= own.begin && row < own.end; };
      for (std::size_t at = 0; at < slab.value.size(); ++at) {
        const Index i = slab.row[at];
        const Index j = slab.column[at];
        if (owns(i)) visit(i, j, slab.value[at]);
        if (mirrored && i != j && owns(j)) visit(j, i, sign * slab.value[at]);
      }
    });
  }
}

// Returns whether any row repeats a column.
template <class Integer>
bool sort_rows(SparseMatrix<double, Integer>& matrix, Context& context) {
  const Index entries = std::ssize(matrix.value);
  const Index work = 1 + (32 * entries / std::max<Index>(1, matrix.rows));
  std::atomic<bool> repeats{false};
  context.sweep(context.parts_for_pass(entries, 1), matrix.rows, work, [&](int, Range rows) {
    RowSorter sorter;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index first = matrix.row_start[row];
      const auto column =
          std::span(matrix.column).subspan(first, matrix.row_start[row + 1] - first);
      if (std::ranges::adjacent_find(column, std::greater_equal()) == column.end()) continue;
      sorter.sort(column, std::span(matrix.value).subspan(first, column.size()));
      if (std::ranges::adjacent_find(column) != column.end()) repeats = true;
    }
  });
  return repeats;
}

template <class Integer>
void add_repeats(SparseMatrix<double, Integer>& matrix, Monitor& monitor) {
  drop_entries(matrix, monitor, [&](Index at, Index previous) {
    if (previous < 0 || matrix.column[previous] != matrix.column[at]) return false;
    matrix.value[previous] += matrix.value[at];
    return true;
  });
}

template <class Integer>
SparseMatrix<double, Integer> fill_sparse(const MarketHeader& header, const Slabs& slabs,
                                          std::string_view name, Context& context) {
  const double images = header.symmetry == Symmetry::kGeneral ? 1 : 2;
  require_memory((sizeof(Integer) * static_cast<double>(header.rows)) +
                     ((sizeof(Integer) + 8) * images * static_cast<double>(header.entries)),
                 concat("the matrix in ", name), kWayOut);
  SparseMatrix<double, Integer> matrix{header.rows, header.columns};
  // A counting sort, in which a row's offset moves from its start to its end as it fills.
  std::vector<Integer>& offset = matrix.row_start;
  reserve_in_huge_pages(offset, header.rows + 2);
  offset.resize(header.rows + 2);
  for_each_entry(header, slabs, context, [&](Index row, Index, double) { ++offset[row + 2]; });
  std::partial_sum(offset.begin(), offset.end(), offset.begin());
  reserve_in_huge_pages(matrix.column, offset.back());
  reserve_in_huge_pages(matrix.value, offset.back());
  matrix.column.resize(offset.back());
  matrix.value.resize(offset.back());
  for_each_entry(header, slabs, context, [&](Index row, Index column, double value) {
    const Integer at = offset[row + 1]++;
    matrix.column[at] = static_cast<Integer>(column);
    matrix.value[at] = value;
  });
  offset.pop_back();
  if (sort_rows(matrix, context)) add_repeats(matrix, context.monitor);
  return matrix;
}

// Some programs say "symmetric" and list both triangles. Mirroring that would double the matrix,
// so of two images that agree, one is dropped.
MarketEntries without_images(const MarketHeader& header, const Slabs& slabs, std::string_view name,
                             Context& context) {
  MarketHeader as_listed = header;
  as_listed.symmetry = Symmetry::kGeneral;
  const auto listed = fill_sparse<Index>(as_listed, slabs, name, context);
  MarketEntries kept;
  for (Index row = 0; row < listed.rows; ++row) {
    context.monitor.poll_every(1024, row);
    for (Index at = listed.row_start[row]; at < listed.row_start[row + 1]; ++at) {
      const Index column = listed.column[at];
      const double value = listed.value[at];
      const auto end = listed.column.begin() + listed.row_start[column + 1];
      const auto image =
          std::lower_bound(listed.column.begin() + listed.row_start[column], end, row);
      if (row < column && image != end && *image == row) {
        const double other = listed.value[image - listed.column.begin()];
        if (value == mirror_sign(header.symmetry) * other) continue;
        if (std::isnan(value) && std::isnan(other)) continue;
        reject(name, ": entry (", row + 1, ", ", column + 1, ") is ", value,
               " and its mirror image is ", other, ", which the symmetry in the header forbids");
      }
      kept.row.push_back(row);
      kept.column.push_back(column);
      kept.value.push_back(value);
    }
  }
  return kept;
}

}  // namespace

MarketMatrix assemble(const MarketHeader& header, Slabs slabs, std::string_view name,
                      Context& context) {
  if (header.dense) return fill_dense(header, slabs, name, context.monitor);
  const bool mirrored = header.symmetry != Symmetry::kGeneral;
  if (mirrored && std::ranges::any_of(slabs, &MarketEntries::below_diagonal) &&
      std::ranges::any_of(slabs, &MarketEntries::above_diagonal)) {
    MarketEntries kept = without_images(header, slabs, name, context);
    slabs.resize(1);
    slabs.front() = std::move(kept);
  }
  if (std::max({header.rows, header.columns, header.entries * (mirrored ? 2 : 1)}) > kMostNarrow) {
    return fill_sparse<std::int64_t>(header, slabs, name, context);
  }
  return fill_sparse<std::int32_t>(header, slabs, name, context);
}

MarketMatrix read_matrix_market(const Source& source, const Controls& controls) {
  Context context(controls);
  LineBlocks blocks(source);
  const MarketHeader header = read_market_header(blocks, context.monitor);
  return assemble(header, read_market_entries(blocks, header, context), source.name, context);
}

}  // namespace longgrain::io
