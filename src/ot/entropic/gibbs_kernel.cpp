#include "ot/entropic/gibbs_kernel.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "base/buffer.hpp"
#include "ot/entropic/kernel_form.hpp"
#include "ot/entropic/streamed_kernel.hpp"

namespace longgrain::ot::entropic {

namespace {

constexpr const char* kWayOut = "merge nearby rows or columns, and add up their weights";
constexpr Index kTile = 32;  // The most rows between a product and its transpose.

template <class T>
class DenseKernel final : public KernelStore::Form {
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

  double store(const RowPasses::Row& row, const Absorption& from) override {
    const auto [count, sum, excess, peak] = from.gibbs(row, from.cutoff(kFloor));
    kernels_.store({row.work, sum > 0 ? 1 / sum : 0, from.inverse_unit.data(), kFloor},
                   matrix_.data() + (row.index * n_), n_);
    return excess;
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
      if (!visit(i, places, row)) return;
    }
  }

  [[nodiscard]] double floor() const override { return kFloor; }

 private:
  RowPasses* passes_;
  Index n_;
  MatrixKernels<T> kernels_{};
  Buffer<T> matrix_;
  ColumnSums sums_;
};

class SparseKernel final : public KernelStore::Form {
 public:
  static constexpr double kEntryBytes = 24;  // With room for the vectors to grow.

  explicit SparseKernel(RowPasses& passes)
      : passes_(&passes), blocks_(passes.parts()), sums_(passes.parts(), passes.columns()) {}

  void clear(double floor, double expected_entries) {
    require_memory(kEntryBytes * expected_entries, "the Sinkhorn kernel", kWayOut);
    floor_ = floor;
    for (Block& block : blocks_) block.start.assign(1, 0);
  }

  // The expected entries come from a sample, which can miss the crowded rows.
  [[nodiscard]] bool overflowed() const {
    return std::ranges::any_of(blocks_, [&](const Block& block) { return is_full(block); });
  }

  double store(const RowPasses::Row& row, const Absorption& from) override {
    Block& block = blocks_[row.part];
    if (is_full(block)) return from.gibbs(row, from.cutoff(floor_)).excess;
    Index used = block.start.back();
    if (const Index needed = used + passes_->columns(); needed > std::ssize(block.place)) {
      block.place.resize(needed);
      block.entry.resize(needed);
    }
    Node* places = &block.place[used];
    const auto [count, sum, excess, peak] = from.gibbs(row, from.cutoff(floor_), places);
    const double scale = 1 / sum;
    for (Index k = 0; k < count; ++k) {
      block.place[used] = places[k];
      block.entry[used] = row.work[k] * scale * from.inverse_unit[places[k]];
      used += block.entry[used] > floor_ ? 1 : 0;
    }
    block.start.push_back(used);
    return excess;
  }

  void sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) override {
    Team& team = passes_->context().team;
    Index entries = 0;
    for (const Block& block : blocks_) entries += block.start.back();
    const int threads = std::min(passes_->parts(), team.parts_for(entries, 1 << 14));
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
        if (!visit(i++, std::span(block.place).subspan(first, count),
                   std::span(block.entry).subspan(first, count)))
          return;
      }
    }
  }

  [[nodiscard]] double floor() const override { return floor_; }

 private:
  struct alignas(128) Block {  // One part's rows, compressed.
    std::vector<Index> start;
    std::vector<Node> place;
    std::vector<double> entry;
  };

  [[nodiscard]] bool is_full(const Block& block) const {
    constexpr double kFilledBytes = sizeof(Node) + sizeof(double);
    return kFilledBytes * static_cast<double>(block.start.back()) * passes_->parts() >
           passes_->cost().kernel_bytes;
  }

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

// The fraction of entries above `floor`, in a sample of the rows.
double sample_density(RowPasses& passes, const Absorption& from, double floor) {
  const Index samples = std::min<Index>(ceil_div(passes.rows(), 4), 16);
  Index kept = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    passes.context().monitor.poll();
    const RowPasses::Row row = passes.read(passes.sampled_row(sample, samples));
    const double least = floor * from.gibbs(row, from.cutoff(floor)).sum;
    for (Index j = 0; j < passes.columns(); ++j)
      kept += row.work[j] * from.inverse_unit[j] > least ? 1 : 0;
  }
  return static_cast<double>(kept) / static_cast<double>(samples * passes.columns());
}

}  // namespace

KernelStore::KernelStore(RowPasses& passes) : passes_(&passes) {}
KernelStore::~KernelStore() = default;

template <class Kind>
Kind& KernelStore::in_form() {
  if (dynamic_cast<Kind*>(kernel_.get()) == nullptr) {
    kernel_.reset();  // Before the new one allocates.
    kernel_ = std::make_unique<Kind>(*passes_);
  }
  return static_cast<Kind&>(*kernel_);
}

GibbsKernel& KernelStore::absorb(Dual& dual, std::span<const double> unit, double accuracy) {
  constexpr double kMargin = 1e-5;          // Room for dropped entries to grow unnoticed.
  constexpr double kSparseBelow = 0.1;      // The density at which both forms take the same time.
  constexpr double kFloat32Reaches = 1e-8;  // Its errors average out over a dense row.
  Absorption from{&dual, {dual, passes_->kernels()}, {}, std::log(std::ranges::min(unit))};
  for (const double share : unit) from.inverse_unit.push_back(1 / share);
  const double floor = kMargin * accuracy;
  const double density = sample_density(*passes_, from, floor);
  const auto pairs = static_cast<double>(passes_->rows() * passes_->columns());
  const double entries = density * pairs;
  entries_per_node_ = entries / static_cast<double>(passes_->rows() + passes_->columns());
  const auto store_rows = [&] {
    passes_->for_each_row([&](const RowPasses::Row& row) {
      dual.rows.settle(row.index, kernel_->store(row, from), dual.eps);
    });
  };
  const double budget = passes_->cost().kernel_bytes;
  const bool narrow = accuracy >= kFloat32Reaches;
  if (density < kSparseBelow && SparseKernel::kEntryBytes * entries <= budget) {
    auto& sparse = in_form<SparseKernel>();
    sparse.clear(floor, entries);
    store_rows();
    if (!sparse.overflowed()) return sparse;
  }
  if (narrow && sizeof(float) * pairs <= budget) {
    in_form<DenseKernel<float>>();
  } else if (sizeof(double) * pairs <= budget) {
    in_form<DenseKernel<double>>();
  } else {
    in_form<StreamedKernel>().clear(from, floor, narrow);
  }
  store_rows();
  return *kernel_;
}

}  // namespace longgrain::ot::entropic
