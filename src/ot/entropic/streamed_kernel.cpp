#include "ot/entropic/streamed_kernel.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace longgrain::ot::entropic {
namespace {

constexpr Index kLeastHeight = 8;
constexpr Index kLeastWidth = 256;

}  // namespace

StreamedKernel::StreamedKernel(RowPasses& passes)
    : passes_(&passes),
      height_(std::max(kLeastHeight, passes.cost().tile_rows)),
      width_(kLeastWidth * static_cast<Index>(std::bit_ceil<std::uint64_t>(
                               ceil_div(passes.columns(), kLeastWidth * kMostTiles)))),
      rows_(passes.rows()),
      merged_(passes.columns()),
      bands_(passes.parts()),
      sums_(passes.parts(), passes.columns()) {
  require_memory(12.0 * passes.parts() * static_cast<double>(height_ * passes.columns()),
                 "a band of the Sinkhorn kernel for each thread", "use fewer threads");
  for (Band& band : bands_) band.costs.resize(height_ * width_);
}

void StreamedKernel::clear(const Absorption& from, double floor, bool narrow) {
  floor_ = floor;
  eps_ = from.dual->eps;
  narrow_ = narrow;
  high_ = from.gibbs.high();
  shift_ = from.gibbs.shift();
  inverse_unit_ = from.inverse_unit;
  for (Index j = 0; j < passes_->columns(); ++j) {
    merged_[j] = high_[j] + (shift_[j] + (eps_ * std::log(inverse_unit_[j])));
  }
}

double StreamedKernel::store(const RowPasses::Row& row, const Absorption& from) {
  const auto [count, sum, excess, peak] = from.gibbs(row, from.cutoff(floor_));
  const double high = from.dual->rows.potential[row.index].high;
  const double scale = sum > 0 ? 1 / sum : 0;
  RowTerms& terms = rows_[row.index];
  terms = {high, peak, scale, (high - peak) + (eps_ * std::log(scale)), {}};
  for (Index tile = 0; tile * width_ < count; ++tile) {
    const Range columns = run_of(tile, width_, count);
    double total = 0;
    passes_->kernels().doubles.multiply(row.work + columns.begin, 1, &inverse_unit_[columns.begin],
                                        &total, columns.size());
    terms.tiles[tile] = total * scale > floor_;
  }
  return excess;
}

// The merged terms are one float64 each, so they must not dwarf eps.
bool StreamedKernel::floats_suffice() const {
  constexpr double kMostNoise = 1e-8;
  const auto is_precise = [&](double term) {
    return term == -kInfinity || std::abs(term) * kEpsilon < kMostNoise * eps_;
  };
  return narrow_ && std::ranges::all_of(merged_, is_precise) &&
         std::ranges::all_of(rows_, is_precise, &RowTerms::merged);
}

void StreamedKernel::choose_tiles(Index number, Band& band) const {
  band.rows = run_of(number, height_, passes_->rows());
  std::bitset<kMostTiles> needed;
  for (Index i = band.rows.begin; i < band.rows.end; ++i) needed |= rows_[i].tiles;
  band.tiles.clear();
  for (Index tile = 0; tile * width_ < passes_->columns(); ++tile) {
    if (needed[tile]) band.tiles.push_back(run_of(tile, width_, passes_->columns()));
  }
}

void StreamedKernel::form_row(Index i, Range columns, const double* cost, float* entries) const {
  passes_->kernels().gibbs_floats({cost, rows_[i].merged, &merged_[columns.begin], 1 / eps_},
                                  entries, columns.size());
}

void StreamedKernel::form_row(Index i, Range columns, const double* cost, double* entries) const {
  const Kernels& kernels = passes_->kernels();
  const RowTerms& row = rows_[i];
  const Index j = columns.begin;
  // Above the row's peak only if this tile's costs differ in their last digits.
  const double peak =
      kernels.exponents(cost, row.high, &high_[j], &shift_[j], entries, columns.size());
  kernels.exponentiate(entries, std::max(row.peak, peak - eps_), 1 / eps_,
                       std::log(kLeastFloat * kLightShare), columns.size());
  kernels.doubles.store({entries, row.scale, &inverse_unit_[j], kLeastFloat}, entries,
                        columns.size());
}

template <class T>
void StreamedKernel::form_tile(Band& band, Range columns, T* entries) const {
  const double* cost = passes_->cost().read(band.rows, columns, band.costs.data());
  for (Index r = 0; r < band.rows.size(); ++r) {
    form_row(band.rows.begin + r, columns, cost + (r * columns.size()),
             entries + (r * columns.size()));
  }
}

template <class T>
void StreamedKernel::sweep_band(Band& band, AlignedVector<T>& entries,
                                const MatrixKernels<T>& kernels, const double* x,
                                const RowRule& rule, double* sums) const {
  const Index height = band.rows.size();
  entries.resize(height_ * passes_->columns());
  band.products.assign(height, 0);
  band.dots.resize(height);
  T* tile = entries.data();
  for (const Range columns : band.tiles) {
    form_tile(band, columns, tile);
    kernels.multiply(tile, height, x + columns.begin, band.dots.data(), columns.size());
    for (Index r = 0; r < height; ++r) band.products[r] += band.dots[r];
    tile += height * columns.size();
  }
  rule(band.rows, band.products.data());
  // Backward, since the latest tiles are in the nearest cache.
  for (auto columns = band.tiles.rbegin(); columns != band.tiles.rend(); ++columns) {
    tile -= height * columns->size();
    kernels.accumulate(tile, height, band.products.data(), sums + columns->begin, columns->size());
  }
}

void StreamedKernel::sweep(std::span<const double> x, const RowRule& rule, std::span<double> sums) {
  const Kernels& kernels = passes_->kernels();
  const bool narrow = floats_suffice();
  const Index parts = passes_->parts();
  const Index count = ceil_div(passes_->rows(), height_);
  // The parts take the bands in turn, because neighbouring bands have about as many tiles.
  const Index turns = ceil_div(count, parts);
  const Index work = passes_->cost().entry_work * height_ * passes_->columns();
  passes_->context().sweep(passes_->parts(), turns * parts, work, [&](int part, Range block) {
    Band& band = bands_[part];
    for (Index at = block.begin; at < block.end; ++at) {
      const Index number = ((at % turns) * parts) + part;
      if (number >= count) break;
      choose_tiles(number, band);
      if (narrow) {
        sweep_band(band, band.floats, kernels.floats, x.data(), rule, sums_.of(part));
      } else {
        sweep_band(band, band.doubles, kernels.doubles, x.data(), rule, sums_.of(part));
      }
    }
  });
  sums_.drain(sums);
}

template <class T>
bool StreamedKernel::visit_band(Band& band, AlignedVector<T>& entries,
                                const RowVisit& visit) const {
  const Index height = band.rows.size();
  entries.resize(height_ * passes_->columns());
  for (const Range columns : band.tiles) form_tile(band, columns, &entries[height * columns.begin]);
  std::vector<Node> places(band.tiles.size() * width_);
  std::vector<double> row(places.size());
  for (Index r = 0; r < height; ++r) {
    std::size_t count = 0;
    for (const Range columns : band.tiles) {
      const T* entry = &entries[(height * columns.begin) + (r * columns.size())];
      for (Index j = columns.begin; j < columns.end; ++j, ++entry) {
        places[count] = static_cast<Node>(j);
        row[count] = *entry;
        count += *entry > floor_ ? 1 : 0;
      }
    }
    if (!visit(band.rows.begin + r, {places.data(), count}, {row.data(), count})) return false;
  }
  return true;
}

void StreamedKernel::for_each_row(const RowVisit& visit) {
  const bool narrow = floats_suffice();
  Band& band = bands_.front();
  bool wanted = true;
  for (Index number = 0; wanted && number * height_ < passes_->rows(); ++number) {
    choose_tiles(number, band);
    wanted = narrow ? visit_band(band, band.floats, visit) : visit_band(band, band.doubles, visit);
  }
}

}  // namespace longgrain::ot::entropic
