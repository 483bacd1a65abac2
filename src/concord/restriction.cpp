#include "concord/restriction.hpp"

#include <array>

namespace longgrain::concord {
namespace {

// A block is stored in panels of so many columns, whose sums stay in registers.
constexpr Index kPanel = 4;

void multiply_block(const double* block, const double* w, Index terms, Index columns, double* out) {
  for (Index first = 0; first < columns; first += kPanel) {
    std::array<double, kPanel> even{};
    std::array<double, kPanel> odd{};
    Index k = 0;
    for (; k + 1 < terms; k += 2, block += 2 * kPanel) {
      for (Index lane = 0; lane < kPanel; ++lane) even[lane] += w[k] * block[lane];
      for (Index lane = 0; lane < kPanel; ++lane) odd[lane] += w[k + 1] * block[kPanel + lane];
    }
    if (k < terms) {
      for (Index lane = 0; lane < kPanel; ++lane) even[lane] += w[k] * block[lane];
      block += kPanel;
    }
    for (Index lane = 0; lane < kPanel; ++lane) even[lane] += odd[lane];
    for (Index lane = 0; lane < kPanel; ++lane) {
      if (first + lane < columns) out[first + lane] = even[lane];
    }
  }
}

Index block_size(Index terms, Index columns) { return terms * kPanel * ceil_div(columns, kPanel); }

}  // namespace

Restriction::Restriction(Job& job, const Multiplier& s, GraphView pattern, bool keep_blocks)
    : job_(&job), s_(&s), pattern_(pattern), rows_(pattern.rows) {
  const Index longest = keep_blocks ? longest_that_fits() : 0;
  Index size = 0;
  Index filling = 0;
  for (Index row = 0; row < pattern.rows; ++row) {
    const Variables columns = row_of(pattern, row).variables;
    const Index terms = std::ssize(columns);
    const Index own = (rows_[row].share = s.share(row, columns)).size();
    if (own == 0) continue;
    if (terms > longest) {
      work_ += s.work(terms, own);
      continue;
    }
    rows_[row].block = std::exchange(size, size + block_size(terms, own));
    filling += terms * s.work(1, own);
  }
  work_ += size;
  job.require_memory(static_cast<double>(size) * sizeof(double), "the working set",
                     "a larger l1 gives fewer edges");
  blocks_ = Buffer<double>(std::max<Index>(size, 1));
  scratch_.resize(job.context().team.size());
  for_rows(filling, [&](Index row, Scratch& scratch) {
    if (rows_[row].block >= 0) fill_block(row, scratch);
  });
}

// The shortest rows gain the most for their memory.
Index Restriction::longest_that_fits() const {
  constexpr Index kAllowance = Index{1} << 26;
  constexpr Index kMoreForEachVariable = 512;
  std::vector<Index> counts(std::min(pattern_.rows, s_->longest_cached_row()) + 1);
  for (Index row = 0; row < pattern_.rows; ++row) {
    const Index terms = pattern_.row_start[row + 1] - pattern_.row_start[row];
    if (terms < std::ssize(counts)) ++counts[terms];
  }
  Index left = kAllowance + (kMoreForEachVariable * pattern_.rows);
  for (Index terms = 1; terms < std::ssize(counts); ++terms) {
    left -= counts[terms] * block_size(terms, terms);
    if (left < 0) return terms - 1;
  }
  return std::ssize(counts) - 1;
}

template <class Task>
void Restriction::for_rows(Index work, const Task& task) {
  constexpr Index kWorthAThread = 30'000;
  Context& context = job_->context();
  const int parts = context.team.parts_for(work, kWorthAThread);
  context.sweep(parts, pattern_.rows, work / pattern_.rows, [&](int part, Range rows) {
    for (Index row = rows.begin; row < rows.end; ++row) task(row, scratch_[part]);
  });
}

void Restriction::fill_block(Index row, Scratch& scratch) {
  const Variables terms = row_of(pattern_, row).variables;
  const Variables own = terms.subspan(rows_[row].share.begin, rows_[row].share.size());
  double* block = blocks_.data() + rows_[row].block;
  const auto entry = [&](Index k, Index j) -> double& {
    return block[((((j / kPanel) * std::ssize(terms)) + k) * kPanel) + (j % kPanel)];
  };
  const bool is_square = own.size() == terms.size();  // Then one triangle gives the other.
  scratch.values.resize(own.size());
  const double one = 1;
  for (Index k = 0; k < std::ssize(terms); ++k) {
    const Variables columns = is_square ? own.first(k + 1) : own;
    s_->multiply({terms.subspan(k, 1), {&one, 1}}, columns, scratch.values.data(), scratch.for_s);
    for (Index j = 0; j < std::ssize(columns); ++j) {
      entry(k, j) = scratch.values[j];
      if (is_square) entry(j, k) = scratch.values[j];
    }
  }
}

void Restriction::multiply_afresh(Index row, const double* w, double* out, Scratch& scratch) const {
  const Variables terms = row_of(pattern_, row).variables;
  scratch.variables.clear();
  scratch.values.clear();
  for (Index k = 0; k < std::ssize(terms); ++k) {
    if (w[k] == 0) continue;
    scratch.variables.push_back(terms[k]);
    scratch.values.push_back(w[k]);
  }
  const Range share = rows_[row].share;
  s_->multiply({scratch.variables, scratch.values}, terms.subspan(share.begin, share.size()), out,
               scratch.for_s);
}

void Restriction::multiply(std::span<const double> w, std::span<double> product) {
  if (job_->size() > 1) std::ranges::fill(product, 0);
  for_rows(work_, [&](Index row, Scratch& scratch) {
    const auto [share, block] = rows_[row];
    if (share.size() == 0) return;
    const Index first = pattern_.row_start[row];
    double* out = &product[first + share.begin];
    if (block < 0) {
      multiply_afresh(row, &w[first], out, scratch);
    } else {
      multiply_block(blocks_.data() + block, &w[first], pattern_.row_start[row + 1] - first,
                     share.size(), out);
    }
  });
  job_->sum(product);  // Only one rank's term is not 0, so this rounds nothing.
}

}  // namespace longgrain::concord
