#include "concord/covariance.hpp"

#include "concord/shards.hpp"
#include "concord/sparse_samples.hpp"
#include "longgrain/spmm/plan.hpp"
#include "spmm/local.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kBand = 32;
constexpr std::string_view kWayOut = "use more machines or, with samples, form=\"obs\"";

// An odd number of cache lines, so that a column does not fall into one set of the cache.
Index padded(Index width) { return 8 * (ceil_div(width, 8) | 1); }

// Calls visit(i, j) for the given rows and columns, in an order that suits a transpose.
template <class Visit>
void for_bands(Context& context, Range rows, Range columns, const Visit& visit) {
  const int parts = context.parts_for_pass(rows.size(), columns.size());
  context.sweep(parts, rows.size(), 4 * columns.size(), [&](int, Range share) {
    const Index end = rows.begin + share.end;
    for (Index first = rows.begin + share.begin; first < end; first += kBand) {
      for (Index j = columns.begin; j < columns.end; ++j) {
        for (Index i = first; i < std::min(end, first + kBand); ++i) visit(i, j);
      }
    }
  });
}

// The ways to fill one rank's block. Those that return a bool say whether they finished.
class Maker {
 public:
  Maker(Job& job, const Table& table, const Scaling& scaling, bool may_stop)
      : job_(&job),
        table_(&table),
        scaling_(&scaling),
        may_stop_(may_stop),
        n_(table.samples()),
        p_(table.variables()) {}

  void scale_given(MatrixView<double> own, ColumnBlock& block) const {
    const Index first = table_->held().begin;
    const std::vector<double>& factors = scaling_->factors;
    double* s = block.values.data();
    for_held_columns(*job_, *table_, [&](Range rows, MatrixView<double> mirror) {
      for_bands(job_->context(), rows, block.columns, [&](Index i, Index j) {
        const auto [low, high] = std::minmax(i, j);
        const double mean = (mirror(i - rows.begin, j - first) / 2) + (own(j - first, i) / 2);
        s[(i * block.stride) + j - block.columns.begin] = mean * factors[low] * factors[high];
      });
    });
  }

  [[nodiscard]] bool multiply_sparse(ColumnBlock& block) const {
    constexpr Index kWorkPerWave = Index{1} << 27;
    Context& context = job_->context();
    const SparseSamples samples(*job_, *table_, *scaling_);
    const int parts = context.parts_for_pass(p_, block.columns.size());
    const Index work = samples.work_of_row(1);
    const Index height = ceil_div(kWorkPerWave, work);
    for (Index top = 0; top < p_; top += height) {
      if (must_stop()) return false;
      context.sweep(parts, std::min(height, p_ - top), work, [&](int, Range rows) {
        std::vector<double> scratch;
        for (Index i = top + rows.begin; i < top + rows.end; ++i) {
          samples.covariances(i, block.columns, block.values.data() + (i * block.stride), scratch);
        }
      });
    }
    return true;
  }

  [[nodiscard]] bool multiply_alone(ColumnBlock& block) const {
    if (!lower_triangle({0, n_}, block.values.data(), block.stride)) return false;
    mirror(block.values.data(), block.stride);
    return true;
  }

  // Each rank takes its own samples, and the ranks add up their parts. No sample moves.
  [[nodiscard]] bool add_over_ranks(ColumnBlock& block) const {
    job_->require_memory(2 * static_cast<double>(p_ * p_) * sizeof(double), "the covariance matrix",
                         kWayOut);
    std::vector<double> s(p_ * p_);
    const Range own =
        table_->is_sharded() ? table_->held() : Range{0, n_}.piece(job_->rank(), job_->size());
    if (!lower_triangle(own, s.data(), p_)) return false;
    job_->sum(s);
    mirror(s.data(), p_);
    for (Index i = 0; i < p_; ++i) {
      std::copy_n(s.data() + (i * p_) + block.columns.begin, block.columns.size(),
                  block.values.data() + (i * block.stride));
    }
    return true;
  }

  // Each rank standardises only its own variables, and those pass around the ring.
  [[nodiscard]] bool multiply_on_ranks(ColumnBlock& block) const {
    const Index own = block.columns.size();
    constexpr double kCopies = 5;  // Ours, the plan's, and those that are on their way.
    job_->require_memory(kCopies * static_cast<double>(n_ * own) * sizeof(double),
                         "a standardised share of X", "use more machines");
    const Buffer<double> z = standardised_lines(*job_, *table_, *scaling_, block.columns);
    spmm::Plan<double> plan(job_->communicator(), row_major(z.data(), own, n_),
                            {.algorithm = spmm::Algorithm::kRing,
                             .layout = spmm::Layout::kRows,
                             .threads = job_->context().team.size(),
                             .columns = p_,
                             .in_blocks = true});
    const Index width = columns_in_wave();
    if (width == 0) {
      if (must_stop()) return false;
      plan.multiply_block(row_major(z.data(), own, n_).transposed(),
                          {block.values.data(), static_cast<std::size_t>(p_ * own)}, p_);
      return true;
    }
    std::vector<double> wave(p_ * width);
    for (Index done = 0; done < ceil_div(p_, job_->size()); done += width) {
      if (must_stop()) return false;
      const Index first = std::min(done, own - width);  // So that each wave is equally wide.
      plan.multiply_block(row_major(z.data() + (first * n_), width, n_).transposed(), wave,
                          width * job_->size());
      for (Index i = 0; i < p_; ++i) {
        std::copy_n(&wave[i * width], width, block.values.data() + (i * own) + first);
      }
    }
    return true;
  }

 private:
  [[nodiscard]] Index band_height() const {
    return std::clamp<Index>(kBand * ceil_div(p_, 8 * kBand), 128, 1024);
  }

  // From a few samples at a time, so that the data are not copied whole. With none, `s` is left as
  // it is. All ranks take as many batches, since they look at the time together.
  [[nodiscard]] bool lower_triangle(Range own, double* s, Index stride) const {
    Context& context = job_->context();
    const auto most = static_cast<Index>(job_->largest(static_cast<double>(own.size())));
    const Index depth =
        ceil_div(most, ceil_div(most, std::clamp<Index>((Index{1} << 21) / p_, 256, 4096)));
    const Index height = band_height();
    Buffer<double> batch(p_ * depth);
    for (Index top = own.begin; top < own.begin + most; top += depth) {
      const Range samples{std::min(top, own.end), std::min(top + depth, own.end)};
      const Index count = samples.size();
      if (count > 0) standardise(context, *table_, *scaling_, samples, {0, p_}, batch.data());
      for (Index first = 0; first < p_; first += height) {
        if (must_stop()) return false;
        if (count == 0) continue;
        const double* z = batch.data() + (first * count);
        spmm::multiply_dense<double>(context, row_major(z, p_ - first, count),
                                     row_major(z, std::min(height, p_ - first), count).transposed(),
                                     {s + (first * stride) + first, stride, top > own.begin});
      }
    }
    return true;
  }

  void mirror(double* s, Index stride) const {
    const Index height = band_height();
    for (Index first = 0; first < p_; first += height) {
      for_bands(job_->context(), {first, std::min(p_, first + height)}, {first, p_},
                [&](Index i, Index j) {
                  if (i < j) s[(i * stride) + j] = s[(j * stride) + i];
                });
    }
  }

  [[nodiscard]] bool must_stop() const {
    job_->context().monitor.poll();
    return may_stop_ && job_->out_of_time();
  }

  // Each wave sends the samples around the ring again, so only a time limit is worth more than one.
  // Then this is each rank's columns in a wave, and otherwise 0.
  [[nodiscard]] Index columns_in_wave() const {
    constexpr Index kNarrowest = 128;
    constexpr Index kMostWaves = 16;
    const Index widest = ceil_div(p_, job_->size());
    const Index waves = std::min(kMostWaves, widest / kNarrowest);
    return may_stop_ && waves > 1 ? ceil_div(widest, waves) : 0;
  }

  Job* job_;
  const Table* table_;
  const Scaling* scaling_;
  bool may_stop_;
  Index n_;
  Index p_;
};

}  // namespace

std::optional<ColumnBlock> make_covariance(Job& job, const Table& table, const Scaling& scaling,
                                           bool may_stop) {
  const Index p = table.variables();
  const Covariance* given = table.covariance();
  const Range own = given != nullptr && table.is_sharded()
                        ? table.held()
                        : Range{0, p}.piece(job.rank(), job.size());
  // Then all of S is smaller than the ring's copies of a rank's share of X.
  const bool is_tall = p * job.size() <= 2 * table.samples();
  const bool is_on_ring = given == nullptr && !table.is_sparse() && job.size() > 1 && !is_tall;
  const Index stride = is_on_ring ? own.size() : padded(own.size());
  job.require_memory(static_cast<double>(p * stride) * sizeof(double), "the covariance matrix",
                     kWayOut);
  ColumnBlock block{own, stride, Buffer<double>(std::max<Index>(1, p * stride))};
  const Maker maker(job, table, scaling, may_stop);
  bool is_made = true;
  if (given != nullptr) {
    maker.scale_given(given->matrix, block);
  } else if (table.is_sparse()) {
    is_made = maker.multiply_sparse(block);
  } else if (job.size() == 1) {
    is_made = maker.multiply_alone(block);
  } else {
    is_made = is_on_ring ? maker.multiply_on_ranks(block) : maker.add_over_ranks(block);
  }
  if (!is_made) return std::nullopt;
  return block;
}

}  // namespace longgrain::concord
