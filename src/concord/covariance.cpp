#include "concord/covariance.hpp"

#include "concord/sparse_samples.hpp"
#include "longgrain/spmm/plan.hpp"
#include "spmm/local.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kBand = 32;
constexpr std::string_view kWayOut = "use more machines or, with samples, form=\"obs\"";

ColumnBlock zeros(Index p, Range columns, Index stride) {
  return {columns, stride, Buffer<double>(std::max<Index>(1, p * stride))};
}

// An odd number of cache lines, so that a column does not fall into one set of the cache.
Index padded(Index width) { return 8 * (ceil_div(width, 8) | 1); }

// Calls visit(i, j) for all rows i and the given columns j, in an order that suits a transpose.
template <class Visit>
void for_bands(Context& context, Index p, Range columns, const Visit& visit) {
  const int parts = context.parts_for_pass(p, columns.size());
  context.sweep(parts, p, 4 * columns.size(), [&](int, Range rows) {
    for (Index first = rows.begin; first < rows.end; first += kBand) {
      for (Index j = columns.begin; j < columns.end; ++j) {
        for (Index i = first; i < std::min(rows.end, first + kBand); ++i) visit(i, j);
      }
    }
  });
}

void scale_given(Context& context, MatrixView<double> given, const Scaling& scaling,
                 ColumnBlock& block) {
  double* s = block.values.data();
  for_bands(context, given.rows, block.columns, [&](Index i, Index j) {
    const auto [low, high] = std::minmax(i, j);
    s[(i * block.stride) + j - block.columns.begin] =
        ((given(i, j) / 2) + (given(j, i) / 2)) * scaling.factors[low] * scaling.factors[high];
  });
}

void multiply_sparse(Job& job, const Table& table, const Scaling& scaling, ColumnBlock& block) {
  const SparseSamples samples(job, table, scaling);
  const int parts = job.context().parts_for_pass(table.variables(), block.columns.size());
  const Index work = samples.work_of_row(1);
  job.context().sweep(parts, table.variables(), work, [&](int, Range rows) {
    std::vector<double> scratch;
    for (Index i = rows.begin; i < rows.end; ++i) {
      samples.covariances(i, block.columns, block.values.data() + (i * block.stride), scratch);
    }
  });
}

// One triangle, from a few samples at a time, so that the data are not copied whole.
void multiply_alone(Context& context, const Table& table, const Scaling& scaling,
                    ColumnBlock& block) {
  const Index n = table.samples();
  const Index p = table.variables();
  const Index batches = ceil_div(n, std::clamp<Index>((Index{1} << 21) / p, 256, 4096));
  const Index height = std::clamp<Index>(kBand * ceil_div(p, 8 * kBand), 128, 1024);
  Buffer<double> batch(p * ceil_div(n, batches));
  double* s = block.values.data();
  for (Index number = 0; number < batches; ++number) {
    const Range samples = Range{0, n}.piece(number, batches);
    standardise(context, table, scaling, samples, {0, p}, batch.data());
    for (Index first = 0; first < p; first += height) {
      context.monitor.poll();
      const double* z = batch.data() + (first * samples.size());
      spmm::multiply_dense<double>(
          context, row_major(z, p - first, samples.size()),
          row_major(z, std::min(height, p - first), samples.size()).transposed(),
          {s + (first * block.stride) + first, block.stride, number > 0});
    }
  }
  for_bands(context, p, {0, p}, [&](Index i, Index j) {
    if (i < j) s[(i * block.stride) + j] = s[(j * block.stride) + i];
  });
}

// Each rank standardises only its own variables, and those pass around the ring.
ColumnBlock multiply_on_ranks(Job& job, const Table& table, const Scaling& scaling) {
  const Index n = table.samples();
  const Index p = table.variables();
  const auto standardised = [&](Range variables) {
    job.require_memory(static_cast<double>(n * variables.size()) * sizeof(double),
                       "a standardised copy of X", "use more machines");
    Buffer<double> z(std::max<Index>(1, n * variables.size()));
    standardise(job.context(), table, scaling, {0, n}, variables, z.data());
    return z;
  };
  const Range own = Range{0, p}.piece(job.rank(), job.size());
  spmm::Plan<double> plan(job.communicator(),
                          row_major<double>(standardised(own).data(), own.size(), n),
                          {.algorithm = spmm::Algorithm::kRing,
                           .layout = spmm::Layout::kRows,
                           .threads = job.context().team.size(),
                           .columns = p,
                           .in_blocks = true});
  const spmm::Block place = plan.c_block(p);
  const Range columns{place.first_column, place.end_column};
  const Buffer<double> z = standardised(columns);
  ColumnBlock block = zeros(p, columns, columns.size());
  plan.multiply_block(row_major(z.data(), columns.size(), n).transposed(),
                      {block.values.data(), static_cast<std::size_t>(place.size())}, p);
  return block;
}

}  // namespace

ColumnBlock make_covariance(Job& job, const Table& table, const Scaling& scaling) {
  const Index p = table.variables();
  const Range own = Range{0, p}.piece(job.rank(), job.size());
  job.require_memory(static_cast<double>(p * padded(own.size())) * sizeof(double),
                     "the covariance matrix", kWayOut);
  const Covariance* given = table.covariance();
  if (given == nullptr && !table.is_sparse() && job.size() > 1) {
    return multiply_on_ranks(job, table, scaling);
  }
  ColumnBlock block = zeros(p, own, padded(own.size()));
  if (given != nullptr) {
    scale_given(job.context(), given->matrix, scaling, block);
  } else if (table.is_sparse()) {
    multiply_sparse(job, table, scaling, block);
  } else {
    multiply_alone(job.context(), table, scaling, block);
  }
  return block;
}

}  // namespace longgrain::concord
