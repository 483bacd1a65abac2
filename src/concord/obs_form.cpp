// The Obs form. With Z the standardised samples, a line for each variable, and Y = W Z:
//
//   W S = Y Z'        2 G = Y Z' + Z Y' = [Y Z] [Z Y]'
//
// The full pass takes one triangle of the second product, in single precision. It adds a bound on
// the rounding to each entry, so it may name a pair needlessly, but never misses one.
#include <array>
#include <cmath>
#include <deque>
#include <limits>

#include "concord/form.hpp"
#include "concord/shards.hpp"
#include "spmm/local.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kHeight = 384;
constexpr Index kWidth = 768;
constexpr Index kStride = kWidth + 16;

double dot(const double* left, const double* right, Index count) {
  constexpr Index kLanes = 8;
  std::array<double, kLanes> sums{};
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) sums[lane] += left[at + lane] * right[at + lane];
  }
  double sum = 0;
  for (; at < count; ++at) sum += left[at] * right[at];
  return std::accumulate(sums.begin(), sums.end(), sum);
}

// Each thread makes whole tiles, and sifts them while they are in its cache.
struct Worker {
  Controls one_thread{.threads = 1};
  Context alone{one_thread};
  std::vector<float> tile = std::vector<float>(kHeight * kStride);
  std::vector<Candidate> found;
};

struct Factors {
  Buffer<float> lines;  // [Y Z]
  std::vector<double> slack;
  std::vector<double> length;
};

class ObsForm final : public FromSamples {
 public:
  ObsForm(Job& job, const Table& table, const Scaling& scaling)
      : FromSamples(job), n_(table.samples()), p_(table.variables()) {
    job.require_memory(bytes_of_samples(table), "the standardised samples",
                       table.is_sharded()
                           ? "use fewer rows or columns, or form=\"cov\" on more machines"
                           : "use fewer rows or columns");
    z_ = standardised_lines(job, table, scaling, {0, p_});
    for (const double variance : scaling.variances) widest_ = std::max(widest_, variance);
    widest_ = widest_ > 0 ? std::sqrt(widest_) : 1;
  }

  void multiply(Combination left, Variables columns, double* out,
                std::vector<double>& scratch) const override {
    scratch.resize(n_);
    combine(left, scratch.data());
    for (Index j = 0; j < std::ssize(columns); ++j) out[j] = dot(scratch.data(), z(columns[j]), n_);
  }

  [[nodiscard]] Index work(Index terms, Index columns) const override {
    return (terms + columns) * n_;
  }
  [[nodiscard]] Index longest_cached_row() const override { return 2 * n_; }

  [[nodiscard]] bool survey(GraphView w, Shortlist& list) const override {
    if (job().out_of_time()) return false;
    Context& context = job().context();
    const Factors factors = narrow(w);
    std::deque<Worker> workers(context.team.parts_for(ceil_div(p_, kHeight), 1));
    const int parts = static_cast<int>(workers.size());
    std::vector<float> panel(2 * n_ * std::min(p_, kWidth));
    for (Index left = 0; left < p_; left += kWidth) {
      if (job().checkpoint()) return false;
      const Range columns{left, std::min(p_, left + kWidth)};
      const Index turn = (job().rank() + (left / kWidth)) % job().size();
      const Range tiles = Range{0, ceil_div(columns.end, kHeight)}.piece(turn, job().size());
      if (tiles.size() > 0) fill_panel(factors, columns, panel.data());
      for (Index first = tiles.begin; first < tiles.end; first += parts) {
        context.monitor.poll();
        context.team.run(static_cast<int>(std::min<Index>(parts, tiles.end - first)), [&](int k) {
          Worker& worker = workers[k];
          const Range rows{(first + k) * kHeight, std::min(p_, (first + k + 1) * kHeight)};
          spmm::multiply_dense<float>(
              worker.alone,
              row_major(&factors.lines.data()[rows.begin * 2 * n_], rows.size(), 2 * n_),
              row_major(panel.data(), 2 * n_, columns.size()), {worker.tile.data(), kStride});
          list.sift<float>({worker.tile.data(), kStride, rows, columns, widest_ / 2, factors.slack,
                            factors.length},
                           worker.found);
        });
        for (Worker& worker : workers) list.take(std::exchange(worker.found, {}));
      }
    }
    return true;
  }

 private:
  [[nodiscard]] const double* z(Index variable) const { return z_.data() + (variable * n_); }

  void combine(Combination left, double* y) const {
    const std::array<std::int32_t, 2> ends{0, static_cast<std::int32_t>(left.variables.size())};
    spmm::multiply_rows<double>(job().context().isa,
                                GraphView{1, p_, ends, left.variables, left.weights}, {0, 1},
                                row_major(z_.data(), p_, n_), {y, n_});
  }

  // Some columns of [Z Y]'.
  void fill_panel(const Factors& factors, Range columns, float* panel) const {
    constexpr Index kBand = 16;
    const Index depth = 2 * n_;
    for (Index first = 0; first < columns.size(); first += kBand) {
      const Index end = std::min(columns.size(), first + kBand);
      for (Index k = 0; k < depth; ++k) {
        const float* from = factors.lines.data() + (columns.begin * depth) + ((k + n_) % depth);
        for (Index j = first; j < end; ++j) panel[(k * columns.size()) + j] = from[j * depth];
      }
    }
  }

  [[nodiscard]] Factors narrow(GraphView w) const {
    // A sum of m products of rounded terms is out by at most (1 + u)^(m + 2) - 1 times the product
    // of their lengths. kUnderflow covers terms too small for single precision.
    constexpr double kRoundoff = std::numeric_limits<float>::epsilon() / 2;
    constexpr double kUnderflow = 1e-25;
    const double error = std::expm1(static_cast<double>((2 * n_) + 4) * kRoundoff);
    Factors factors{Buffer<float>(2 * n_ * p_), std::vector<double>(p_), std::vector<double>(p_)};
    Context& context = job().context();
    const Index work = n_ * (3 + (std::ssize(w.value) / p_));
    context.sweep(context.parts_for_pass(p_, n_), p_, work, [&](int, Range variables) {
      std::vector<double> y(n_);
      for (Index i = variables.begin; i < variables.end; ++i) {
        combine(row_of(w, i), y.data());
        float* line = factors.lines.data() + (i * 2 * n_);
        for (Index at = 0; at < n_; ++at) {
          line[at] = static_cast<float>(y[at]);
          line[n_ + at] = static_cast<float>(z(i)[at] / widest_);
        }
        const double length = std::sqrt(dot(z(i), z(i), n_)) / widest_;
        if (length == 0) continue;  // An isolated column is exact, and so is never named.
        factors.slack[i] = error * std::sqrt(dot(y.data(), y.data(), n_));
        factors.length[i] = length + kUnderflow;
      }
    });
    return factors;
  }

  Index n_;
  Index p_;
  Buffer<double> z_;
  double widest_ = 0;  // The largest deviation, by which z is divided in single precision.
};

}  // namespace

std::unique_ptr<Multiplier> make_obs_form(Job& job, const Table& table, const Scaling& scaling) {
  return std::make_unique<ObsForm>(job, table, scaling);
}

}  // namespace longgrain::concord
