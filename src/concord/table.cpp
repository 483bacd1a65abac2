#include "concord/table.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/sparse_checks.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kMostSamples = std::numeric_limits<std::int32_t>::max();
constexpr Index kMostVariables = Index{1} << 26;

void check_shape(Index rows, Index columns, Index fewest_rows) {
  if (rows < fewest_rows || columns < 1 || rows > kMostSamples || columns > kMostVariables) {
    reject("X is ", rows, " x ", columns, ", but must have from 1 to ", kMostSamples,
           " rows and from 1 to ", kMostVariables, " columns");
  }
}

}  // namespace

Table Table::checked(Job& job, const Data& data, const Options& options) {
  Table table;
  table.data_ = &data;
  table.names_ = options.names;
  table.is_sharded_ = options.sharded && job.size() > 1;
  job.together(
      [&] { std::visit([&](const auto& given) { table.check(job.context(), given); }, data); });
  if (table.is_sharded_) table.join_shards(job);
  job.together([&] { table.check_whole(); });
  const std::array shape{static_cast<double>(table.samples_), static_cast<double>(table.variables_),
                         static_cast<double>(table.stored_)};
  job.require_same(shape, "the data");
  return table;
}

void Table::join_shards(Job& job) {
  const std::array kind{static_cast<double>(variables_), covariance() != nullptr ? 1.0 : 0.0,
                        std::holds_alternative<AnySparseView>(*data_) ? 1.0 : 0.0};
  job.require_same(kind, "the columns of X, or their kind,");
  const auto shards = job.communicator().all_gather(std::array{samples_, stored_});
  samples_ = stored_ = 0;
  for (int rank = 0; rank < job.size(); ++rank) {
    const auto [rows, stored] = shards[rank];
    if (rank == job.rank()) held_ = {samples_, samples_ + rows};
    samples_ += rows;
    stored_ += stored;
  }
}

void Table::check_whole() {
  check_shape(samples_, variables_, 1);
  density_ = static_cast<double>(stored_) / static_cast<double>(samples_ * variables_);
  if (covariance() == nullptr) return;
  if (samples_ != variables_) {
    reject("X is ", samples_, " x ", variables_, ", but a covariance matrix must be square");
  }
  samples_ = covariance()->samples.value_or(0);
}

void Table::set_shape(Index samples, Index variables) {
  check_shape(samples, variables, 0);
  if (!names_.empty() && std::ssize(names_) != variables) {
    reject("there are ", names_.size(), " names, but X has ", variables, " columns");
  }
  held_ = {0, samples};
  samples_ = samples;
  variables_ = variables;
  stored_ = samples * variables;
}

template <class T>
void Table::check(Context& context, MatrixView<T> matrix) {
  set_shape(matrix.rows, matrix.columns);
  const bool by_rows = std::abs(matrix.column_stride) <= std::abs(matrix.row_stride);
  const MatrixView<T> lines = by_rows ? matrix : matrix.transposed();
  context.sweep(1, lines.rows, lines.columns, [&](int, Range range) {
    for (Index line = range.begin; line < range.end; ++line) {
      for (Index at = 0; at < lines.columns; ++at) {
        if (std::isfinite(lines(line, at))) continue;
        reject_value(by_rows ? line : at, by_rows ? at : line, lines(line, at));
      }
    }
  });
}

void Table::check(Context& context, const AnySparseView& sparse) {
  std::visit(
      [&](const auto& matrix) {
        check_row_starts(matrix, "X");
        set_shape(matrix.rows, matrix.columns);
        stored_ = matrix.row_start.back() - matrix.row_start.front();
      },
      sparse);
  context.sweep(1, samples_, 1 + (stored_ / (samples_ + 1)), [&](int, Range range) {
    for_stored(range, [&](Index sample, Index variable, double value) {
      if (variable < 0 || variable >= variables_) {
        reject("row ", sample, " of X has an entry in column ", variable, ", but there are only ",
               variables_);
      }
      if (!std::isfinite(value)) reject_value(sample, variable, value);
    });
  });
}

void Table::check(Context& context, const Covariance& given) {
  if (given.samples && *given.samples < 2) {
    reject("the number of samples is ", *given.samples, ", but must be at least 2");
  }
  check(context, given.matrix);
}

void Table::reject_value(Index row, Index variable, double value) const {
  const std::string place =
      concat("X[", row, ", ", variable, "]",
             names_.empty() ? "" : concat(", in column ", name(variable), ","));
  if (!std::isnan(value)) reject(place, " is ", value, ", but must be finite");
  reject(place, " is missing (NaN), but must be a number; fill it in, or drop its row or column");
}

Table Table::only(std::span<const Index> rows) const {
  Table part = *this;
  part.samples_ = std::ssize(rows);
  part.rows_.clear();
  Index before = 0;
  for (const Index sample : rows) {
    before += sample < held_.begin ? 1 : 0;
    if (sample >= held_.begin && sample < held_.end) part.rows_.push_back(row(sample));
  }
  part.held_ = {before, before + std::ssize(part.rows_)};
  return part;
}

bool Table::is_sparse() const { return density_ < 0.125; }

std::string Table::name(Index variable) const {
  return names_.empty() ? concat(variable) : concat("'", names_[variable], "'");
}

template <class Visit>
void Table::for_stored(Range samples, const Visit& visit) const {
  std::visit(
      [&](const auto& matrix) {
        for (Index sample = samples.begin; sample < samples.end; ++sample) {
          const Index end = matrix.row_start[row(sample) + 1];
          for (Index at = matrix.row_start[row(sample)]; at < end; ++at) {
            visit(sample, matrix.column[at], matrix.value[at]);
          }
        }
      },
      std::get<AnySparseView>(*data_));
}

void Table::copy(Range samples, Range variables, double* out, Index stride) const {
  const auto copy_dense = [&](const auto& matrix) {
    constexpr Index kBand = 16;  // Rows that stay in cache while their columns are taken.
    for (Index first = samples.begin; first < samples.end; first += kBand) {
      const Index end = std::min(first + kBand, samples.end);
      for (Index variable = variables.begin; variable < variables.end; ++variable) {
        double* line = out + ((variable - variables.begin) * stride);
        for (Index sample = first; sample < end; ++sample) {
          line[sample - samples.begin] = matrix(row(sample), variable);
        }
      }
    }
  };
  if (const auto* doubles = std::get_if<MatrixView<double>>(data_)) {
    copy_dense(*doubles);
  } else if (const auto* floats = std::get_if<MatrixView<float>>(data_)) {
    copy_dense(*floats);
  } else {
    for (Index line = 0; line < variables.size(); ++line) {
      std::fill_n(out + (line * stride), samples.size(), 0.0);
    }
    for_stored(samples, [&](Index sample, Index variable, double value) {
      if (variable < variables.begin || variable >= variables.end) return;
      out[((variable - variables.begin) * stride) + sample - samples.begin] += value;
    });
  }
}

Buckets<Entry> Table::by_variable() const {
  // A row may name a column twice. Those values add up.
  Buckets<Entry> columns{std::vector<Index>(variables_ + 2), {}};
  std::vector<Index> latest(variables_, -1);
  for_stored(held_, [&](Index sample, Index variable, double) {
    if (std::exchange(latest[variable], sample) != sample) ++columns.start[variable + 2];
  });
  std::partial_sum(columns.start.begin(), columns.start.end(), columns.start.begin());
  require_memory(static_cast<double>(columns.start.back()) * sizeof(Entry), "a copy of X",
                 "use fewer rows or columns");
  columns.items.resize(columns.start.back());
  std::ranges::fill(latest, -1);
  for_stored(held_, [&](Index sample, Index variable, double value) {
    Index& end = columns.start[variable + 1];
    if (std::exchange(latest[variable], sample) != sample) ++end;
    columns.items[end - 1].index = static_cast<std::int32_t>(sample);
    columns.items[end - 1].value += value;
  });
  columns.start.pop_back();
  return columns;
}

}  // namespace longgrain::concord
