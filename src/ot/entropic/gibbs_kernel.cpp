#include "ot/entropic/gibbs_kernel.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "base/buffer.hpp"
#include "base/scramble.hpp"

namespace longgrain::ot::entropic {

class KernelStore::Stored : public GibbsKernel {
 public:
  // Each part stores its rows in order.
  virtual void store(int part, Index i, const ScaledRow& row) = 0;
};

namespace {

constexpr const char* kWayOut = "merge nearby rows or columns, and add up their weights";
constexpr Index kTile = 32;  // The most rows between a product and its transpose.

template <class T>
class DenseKernel final : public KernelStore::Stored {
 public:
  static constexpr double kFloor = 1e-36;  // Clear of float32's subnormals.

  explicit DenseKernel(RowPasses& passes)
      : passes_(&passes), n_(passes.columns()), sums_(passes.parts(), n_) {
    const Index size = passes.rows() * n_;
    require_memory(static_cast<double>(size) * sizeof(T), "the Sinkhorn kernel", kWayOut);
    matrix_ = Buffer<T>(size);
    if constexpr (std::is_same_v<T, float>) {
      kernels_ = passes.kernels().floats;
    } else {
      kernels_ = passes.kernels().doubles;
    }
  }

  void store(int /*part*/, Index i, const ScaledRow& row) override {
    kernels_.store(row, matrix_.data() + (i * n_), n_);
  }

  // A tile is still in cache when it is read again, so memory sees sizeof(T) bytes for each entry.
  void sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) override {
    const Index tile = n_ > 256 ? 8 : kTile;
    passes_->context().sweep(passes_->parts(), passes_->rows(), n_, [&](int part, Range block) {
      std::array<double, kTile> products{};
      for (Index i = block.begin; i < block.end; i += tile) {
        const Index count = std::min(tile, block.end - i);
        const T* rows = matrix_.data() + (i * n_);
        kernels_.multiply(rows, count, x.data(), products.data(), n_);
        rule({i, i + count}, products.data());
        kernels_.accumulate(rows, count, products.data(), sums_.of(part), n_);
      }
    });
    sums_.drain(sums);
  }

  void for_each_row(const RowVisit& visit) override {
    std::vector<Node> places(n_);
    std::iota(places.begin(), places.end(), 0);
    std::vector<double> row(n_);
    for (Index i = 0; i < passes_->rows(); ++i) {
      std::copy_n(matrix_.data() + (i * n_), n_, row.begin());
      visit(i, places, row);
    }
  }

  [[nodiscard]] Index entries() const override { return passes_->rows() * n_; }
  [[nodiscard]] double floor() const override { return kFloor; }

 private:
  RowPasses* passes_;
  Index n_;
  MatrixKernels<T> kernels_{};
  Buffer<T> matrix_;
  ColumnSums sums_;
};

class SparseKernel final : public KernelStore::Stored {
 public:
  explicit SparseKernel(RowPasses& passes)
      : passes_(&passes), blocks_(passes.parts()), sums_(passes.parts(), passes.columns()) {}

  void clear(double floor, double expected_entries) {
    require_memory(24 * expected_entries, "the Sinkhorn kernel", kWayOut);
    floor_ = floor;
    for (Block& block : blocks_) block.start.assign(1, 0);
  }

  void store(int part, Index /*i*/, const ScaledRow& row) override {
    Block& block = blocks_[part];
    const Index used = block.start.back();
    if (const Index needed = used + passes_->columns(); needed > std::ssize(block.place)) {
      block.place.resize(needed);
      block.entry.resize(needed);
    }
    block.start.push_back(used + passes_->kernels().compress(row, &block.place[used],
                                                             &block.entry[used],
                                                             passes_->columns()));
  }

  void sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) override {
    Team& team = passes_->context().team;
    const int threads = std::min(passes_->parts(), team.parts_for(entries(), 1 << 14));
    team.run(threads, [&](int thread) {
      for (int part = thread; part < passes_->parts(); part += threads) sweep_block(part, x, rule);
    });
    sums_.drain(sums);
  }

  void for_each_row(const RowVisit& visit) override {
    Index i = 0;
    for (const Block& block : blocks_) {
      for (std::size_t row = 0; row + 1 < block.start.size(); ++row) {
        const Index first = block.start[row];
        const Index count = block.start[row + 1] - first;
        visit(i++, std::span(block.place).subspan(first, count),
              std::span(block.entry).subspan(first, count));
      }
    }
  }

  [[nodiscard]] Index entries() const override {
    Index count = 0;
    for (const Block& block : blocks_) count += block.start.back();
    return count;
  }
  [[nodiscard]] double floor() const override { return floor_; }

 private:
  struct alignas(128) Block {  // One part's rows, compressed.
    std::vector<Index> start;
    std::vector<Node> place;
    std::vector<double> entry;
  };

  void sweep_block(int part, std::span<const double> x, const RowRule& rule) {
    const Range rows = Range{0, passes_->rows()}.piece(part, passes_->parts());
    const Node* place = blocks_[part].place.data();
    const double* entry = blocks_[part].entry.data();
    double* sums = sums_.of(part);
    std::array<double, kTile> products{};
    for (Index i = rows.begin; i < rows.end; i += kTile) {
      const Index count = std::min(kTile, rows.end - i);
      const Index* start = &blocks_[part].start[i - rows.begin];
      for (Index r = 0; r < count; ++r) {
        double product = 0;
        for (Index at = start[r]; at < start[r + 1]; ++at) product += entry[at] * x[place[at]];
        products[r] = product;
      }
      rule({i, i + count}, products.data());
      for (Index r = 0; r < count; ++r) {
        const double weight = products[r];
        for (Index at = start[r]; at < start[r + 1]; ++at) sums[place[at]] += entry[at] * weight;
      }
    }
  }

  RowPasses* passes_;
  std::vector<Block> blocks_;
  ColumnSums sums_;
  double floor_ = 0;
};

ScaledRow normalised(const RowPasses::Row& row, double sum, std::span<const double> inverse_unit,
                     double floor) {
  return {row.work, sum > 0 ? 1 / sum : 0, inverse_unit.data(), floor};
}

// The fraction of entries above `floor`, in a sample of the rows.
double sample_density(RowPasses& passes, const GibbsRows& gibbs,
                      std::span<const double> inverse_unit, double floor) {
  const Index samples = std::min<Index>(ceil_div(passes.rows(), 8), 16);
  Index kept = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    const Range stratum = Range{0, passes.rows()}.piece(sample, samples);
    const RowPasses::Row row = passes.read(stratum.begin + scrambled_below(sample, stratum.size()));
    const double least = floor * gibbs(row).sum;
    for (Index j = 0; j < passes.columns(); ++j)
      kept += row.work[j] * inverse_unit[j] > least ? 1 : 0;
  }
  return static_cast<double>(kept) / static_cast<double>(samples * passes.columns());
}

}  // namespace

KernelStore::KernelStore(RowPasses& passes) : passes_(&passes) {}
KernelStore::~KernelStore() = default;

template <class Form>
Form& KernelStore::in_form() {
  if (dynamic_cast<Form*>(kernel_.get()) == nullptr) {
    kernel_.reset();  // Before the new one allocates.
    kernel_ = std::make_unique<Form>(*passes_);
  }
  return static_cast<Form&>(*kernel_);
}

GibbsKernel& KernelStore::absorb(Dual& dual, std::span<const double> unit, double accuracy) {
  constexpr double kMargin = 1e-5;          // Room for dropped entries to grow unnoticed.
  constexpr double kSparseBelow = 0.1;      // The density at which both forms take the same time.
  constexpr double kFloat32Reaches = 1e-8;  // Its errors average out over a dense row.
  std::vector<double> inverse_unit(unit.size());
  std::ranges::transform(unit, inverse_unit.begin(), [](double share) { return 1 / share; });
  const double lightest = std::ranges::min(unit);
  const double floor = kMargin * accuracy;
  const GibbsRows truncated(dual, passes_->kernels(), floor * lightest);
  const double density = sample_density(*passes_, truncated, inverse_unit, floor);
  const bool sparse = density < kSparseBelow;
  if (sparse) {
    const auto size = static_cast<double>(passes_->rows() * passes_->columns());
    in_form<SparseKernel>().clear(floor, density * size);
  } else if (accuracy >= kFloat32Reaches) {
    in_form<DenseKernel<float>>();
  } else {
    in_form<DenseKernel<double>>();
  }
  const double kept = kernel_->floor();
  const GibbsRows gibbs = sparse ? truncated : GibbsRows(dual, passes_->kernels(), kept * lightest);
  passes_->for_each_row([&](const RowPasses::Row& row) {
    const auto [sum, excess] = gibbs(row);
    dual.rows.settle(row.index, excess, dual.eps);
    kernel_->store(row.part, row.index, normalised(row, sum, inverse_unit, kept));
  });
  return *kernel_;
}

}  // namespace longgrain::ot::entropic
