#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "base/scramble.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/cost/cost_source.hpp"
#include "ot/kernels/kernels.hpp"

namespace longgrain::ot {

// Prices a dense matrix a few rows at a time. The kernel streams the rows from memory and marks
// where the low keys are; this then visits only those places, while the rows are still in cache.
template <class T>
class TilePricer {
 public:
  TilePricer(const Kernels<T>& kernels, MatrixView<T> matrix, std::span<const double> offsets,
             const PricingJob& job)
      : kernels_(kernels),
        matrix_(matrix),
        offsets_(offsets),
        job_(job),
        chunks_(ceil_div(matrix.columns, kChunk)),
        shifts_(std::min<Index>(matrix.columns, 1024)),
        noise_(matrix.columns + shifts_),
        lowest_key_(kTileRows * chunks_),
        column_hits_(chunks_),
        best_chunks_({kInfinity}, job.rows->capacity()) {
    for (std::size_t at = 0; at < noise_.size(); ++at) noise_[at] = scrambled_fraction(at);
  }

  // At most kTileRows rows.
  void price(std::span<const Node> rows) {
    std::array<double, kTileRows> lowest_slack{};
    const Index shift = scrambled_below(scramble(job_.seed) + rows[0], shifts_);
    PriceTile<T> tile{.rows = {},
                      .columns = matrix_.columns,
                      .v = job_.potentials->v.data(),
                      .noise = noise_.data() + shift,
                      .jitter = job_.jitter,
                      .column_limit = job_.columns->limits().data(),
                      .lowest_slack = lowest_slack.data(),
                      .lowest_key = lowest_key_.data(),
                      .column_hits = column_hits_.data()};
    for (std::size_t r = 0; r < kTileRows; ++r) {
      const Node i = rows[std::min(r, rows.size() - 1)];
      tile.rows[r] = {&matrix_(i, 0), offsets_[i], job_.potentials->u[i]};
    }
    kernels_.price_tile(tile);
    offer_to_columns(tile, rows);
    for (int r = 0; r < std::ssize(rows); ++r) {
      job_.transform[rows[r]] = lowest_slack[r];
      offer_to_row(tile, r, rows[r]);
    }
  }

 private:
  static double key(const PriceTile<T>& tile, int r, Index j) {
    const CostRow<T>& row = tile.rows[r];
    return (((row.cost[j] - row.offset) - tile.v[j]) - row.u) - (tile.jitter * tile.noise[j]);
  }

  void offer_to_columns(const PriceTile<T>& tile, std::span<const Node> rows) {
    for (Index chunk = 0; chunk < chunks_; ++chunk) {
      for (std::uint64_t hits = column_hits_[chunk]; hits != 0; hits &= hits - 1) {
        const Index j = (chunk * kChunk) + std::countr_zero(hits);
        unsigned below = 0;  // Usually one row. A mask finds it with no branch to mispredict.
        for (int r = 0; r < kTileRows; ++r) {
          below |= static_cast<unsigned>(key(tile, r, j) < tile.column_limit[j]) << r;
        }
        for (below &= (1U << rows.size()) - 1; below != 0; below &= below - 1) {
          const int r = std::countr_zero(below);
          job_.columns->offer(j, rows[r], key(tile, r, j));
        }
      }
    }
  }

  // The k chunks with the lowest minima hold the k lowest keys, and the k-th minimum bounds those.
  void offer_to_row(const PriceTile<T>& tile, int r, Node row) {
    const double& limit = job_.rows->limits()[row];
    const std::span<const double> lowest_key(&lowest_key_[r * chunks_], chunks_);
    best_chunks_.reset(0, limit);
    for (Node chunk = 0; chunk < chunks_; ++chunk) {
      if (lowest_key[chunk] < best_chunks_.limits()[0])
        best_chunks_.offer(0, chunk, lowest_key[chunk]);
    }
    double bound = -kInfinity;
    best_chunks_.for_each([&](Node, Node chunk) { bound = std::max(bound, lowest_key[chunk]); });
    bound =
        best_chunks_.size() < best_chunks_.capacity() ? limit : std::nextafter(bound, kInfinity);
    best_chunks_.for_each([&](Node, Node chunk) {
      for (std::uint64_t hits = kernels_.keys_below(tile, r, chunk, std::min(bound, limit));
           hits != 0; hits &= hits - 1) {
        const Node j = (chunk * kChunk) + std::countr_zero(hits);
        job_.rows->offer(row, j, key(tile, r, j));
      }
    });
  }

  Kernels<T> kernels_;
  MatrixView<T> matrix_;
  std::span<const double> offsets_;
  PricingJob job_;
  Index chunks_;
  Index shifts_;  // Each tile reads the noise from a different start.
  std::vector<double> noise_;
  std::vector<double> lowest_key_;
  std::vector<std::uint64_t> column_hits_;
  Shortlists best_chunks_;  // Of one row.
};

}  // namespace longgrain::ot
