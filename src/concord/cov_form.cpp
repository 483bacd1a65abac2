// The Cov form. Each rank holds some columns of S, and so works out those columns of W S.
#include <array>
#include <tuple>

#include "concord/form.hpp"
#include "spmm/local.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kSide = 256;  // Two tiles fit the second-level caches of two cores.
constexpr Index kStride = kSide + 8;

std::vector<Range> cut(Range range) {
  std::vector<Range> pieces;
  for (Index first = range.begin; first < range.end; first += kSide) {
    pieces.push_back({first, std::min(range.end, first + kSide)});
  }
  return pieces;
}

// The blocks (rows, columns) and (columns, rows) of W S, which add up to twice the gradient.
struct TilePair {
  Range rows;
  Range columns;
  std::vector<double> upper = std::vector<double>(kSide * kStride);
  std::vector<double> lower = std::vector<double>(kSide * kStride);

  Tile<double> sum() {
    constexpr Index kBand = 8;
    for (Index first = 0; first < columns.size(); first += kBand) {
      const Index end = std::min(columns.size(), first + kBand);
      for (Index i = 0; i < rows.size(); ++i) {
        for (Index j = first; j < end; ++j) upper[(i * kStride) + j] += lower[(j * kStride) + i];
      }
    }
    return tile();
  }
  [[nodiscard]] Tile<double> tile() const {
    return {upper.data(), kStride, rows, columns, 0.5, {}, {}};
  }
};

class CovForm final : public Multiplier {
 public:
  CovForm(Job& job, ColumnBlock block, Index variables)
      : job_(&job), p_(variables), block_(std::move(block)) {
    if (job.size() > 1) owned_ = job.communicator().all_gather(block_.columns);
  }

  [[nodiscard]] std::string_view name() const override { return "cov"; }

  [[nodiscard]] Range share(Index /*row*/, Variables columns) const override {
    return {std::ranges::lower_bound(columns, block_.columns.begin) - columns.begin(),
            std::ranges::lower_bound(columns, block_.columns.end) - columns.begin()};
  }

  void multiply(Combination left, Variables columns, double* out,
                std::vector<double>& scratch) const override {
    const Index count = std::ssize(columns);
    const Index first = block_.columns.begin;
    constexpr Index kVectorGain = 6;  // Of the vector kernel over gathering.
    if (left.variables.size() > 1 && kVectorGain * count > block_.columns.size()) {
      scratch.resize(block_.columns.size());
      const std::array<std::int32_t, 2> ends{0, static_cast<std::int32_t>(left.variables.size())};
      product({1, p_, ends, left.variables, left.weights}, {0, 1}, block_.columns, scratch.data());
      for (Index j = 0; j < count; ++j) out[j] = scratch[columns[j] - first];
      return;
    }
    std::fill_n(out, count, 0.0);
    for (Index k = 0; k < std::ssize(left.variables); ++k) {
      const double* line = block_.values.data() + (left.variables[k] * block_.stride);
      const double weight = left.weights[k];
      for (Index j = 0; j < count; ++j) out[j] += weight * line[columns[j] - first];
    }
  }

  [[nodiscard]] Index work(Index terms, Index columns) const override {
    return 2 * terms * columns;
  }
  [[nodiscard]] Index longest_cached_row() const override { return std::max<Index>(64, p_ / 8); }

  // In each round the ranks pair off, and over the rounds each meets every rank, itself too.
  [[nodiscard]] bool survey(GraphView w, Shortlist& list) const override {
    for (int round = 0; round < job_->size(); ++round) {
      const int partner = (round + job_->size() - job_->rank()) % job_->size();
      if (partner == job_->rank()) {
        survey_own(w, list);
      } else {
        survey_with(partner, w, list);
      }
      if (job_->checkpoint()) return false;
    }
    return true;
  }

 private:
  void product(GraphView w, Range rows, Range columns, double* out) const {
    const double* first = block_.values.data() + (columns.begin - block_.columns.begin);
    spmm::multiply_rows<double>(job_->context().isa, w, rows,
                                {first, p_, columns.size(), block_.stride, 1}, {out, kStride});
  }

  Tile<double> gradient(GraphView w, TilePair& pair) const {
    if (std::ssize(w.value) > p_) {
      product(w, pair.rows, pair.columns, pair.upper.data());
      product(w, pair.columns, pair.rows, pair.lower.data());
      return pair.sum();
    }
    // W is diagonal, as at every first pass, so one tile of S is enough.
    const auto [first, end] = pair.columns;
    for (Index i = pair.rows.begin; i < pair.rows.end; ++i) {
      const double* s = block_.values.data() + (i * block_.stride) + first - block_.columns.begin;
      double* out = &pair.upper[(i - pair.rows.begin) * kStride];
      const double own = w.value[i];
      for (Index j = 0; j < end - first; ++j) out[j] = (own * s[j]) + (w.value[first + j] * s[j]);
    }
    return pair.tile();
  }

  void survey_own(GraphView w, Shortlist& list) const {
    Context& context = job_->context();
    const std::vector<Range> pieces = cut(block_.columns);
    std::vector<std::pair<Range, Range>> blocks;
    for (std::size_t across = 0; across < pieces.size(); ++across) {
      for (std::size_t down = 0; down <= across; ++down) {
        blocks.emplace_back(pieces[down], pieces[across]);
      }
    }
    const Index count = std::ssize(blocks);
    const int parts = context.team.parts_for(count, 1);
    std::vector<TilePair> tiles(parts);
    std::vector<std::vector<Candidate>> found(parts);
    for (Index first = 0; first < count; first += parts) {
      context.monitor.poll();
      if (context.monitor.out_of_time()) return;
      context.team.run(static_cast<int>(std::min<Index>(parts, count - first)), [&](int k) {
        TilePair& pair = tiles[k];
        std::tie(pair.rows, pair.columns) = blocks[first + k];
        // Into a vector of its own, as those of `found` share a cache line.
        std::vector<Candidate> own = std::move(found[k]);
        list.sift(gradient(w, pair), own);
        found[k] = std::move(own);
      });
      for (auto& part : found) {
        list.take(part);
        part.clear();
      }
    }
  }

  // Each of the two has one half of every pair of tiles. They take turns to send it.
  void survey_with(int partner, GraphView w, Shortlist& list) const {
    Context& context = job_->context();
    const Range other = owned_[partner];
    if (other.size() == 0 || block_.columns.size() == 0) return;
    const bool has_columns = block_.columns.begin > other.begin;
    TilePair pair;
    std::vector<double>& own = has_columns ? pair.upper : pair.lower;
    std::vector<double>& theirs = has_columns ? pair.lower : pair.upper;
    bool sends = has_columns;
    for (const Range columns : cut(has_columns ? block_.columns : other)) {
      for (const Range rows : cut(has_columns ? other : block_.columns)) {
        pair.rows = rows;
        pair.columns = columns;
        const Range down = has_columns ? rows : columns;
        const Range across = has_columns ? columns : rows;
        context.sweep(context.team.parts_for(down.size(), 64), down.size(), 1, [&](int, Range to) {
          product(w, {down.begin + to.begin, down.begin + to.end}, across,
                  own.data() + (to.begin * kStride));
        });
        if (sends) {
          job_->communicator().send(std::span(own).first(down.size() * kStride), partner).wait();
        } else {
          const auto half = std::span(theirs).first(across.size() * kStride);
          job_->communicator().receive(half, partner).wait();
          list.scan(context, pair.sum());
        }
        sends = !sends;
      }
    }
  }

  Job* job_;
  Index p_;
  ColumnBlock block_;
  std::vector<Range> owned_;
};

}  // namespace

std::unique_ptr<Multiplier> make_cov_form(Job& job, ColumnBlock block, Index variables) {
  return std::make_unique<CovForm>(job, std::move(block), variables);
}

}  // namespace longgrain::concord
