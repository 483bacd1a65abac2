// The Obs form for sparse samples. A strip I of rows of the gradient is half the sum of W_I S and
// of (W S_I)', where S_I is made from the samples and then dropped.
#include <cmath>

#include "concord/sparse_samples.hpp"
#include "spmm/local.hpp"

namespace longgrain::concord {
namespace {

constexpr Index kHeight = 16;

struct Strip {
  std::vector<double> rows;     // kHeight x p
  std::vector<double> columns;  // p x kHeight, of S.
  std::vector<double> scratch;
  std::vector<Candidate> found;
};

class SparseForm final : public FromSamples {
 public:
  SparseForm(Job& job, const Table& table, const Scaling& scaling)
      : FromSamples(job), p_(table.variables()), samples_(job, table, scaling) {}

  void multiply(Combination left, Variables columns, double* out,
                std::vector<double>& scratch) const override {
    samples_.multiply(left, columns, out, scratch);
  }

  [[nodiscard]] Index work(Index terms, Index columns) const override {
    return 2 * (terms + columns) * samples_.mean_entries();
  }
  [[nodiscard]] Index longest_cached_row() const override { return 16 * samples_.mean_entries(); }

  [[nodiscard]] bool survey(GraphView w, Shortlist& list) const override {
    constexpr Index kWavesBetweenMeetings = 4;
    Context& context = job().context();
    const Index strips = ceil_div(p_, kHeight);
    const int parts = context.team.parts_for(strips, 4);
    job().require_memory(static_cast<double>(2 * kHeight * p_ * parts) * sizeof(double),
                         "a full pass", "use fewer threads");
    std::vector<Strip> work(parts);
    // Ranks may differ in their threads, but must agree on when they meet.
    const Index stretch = kWavesBetweenMeetings * job().size() * std::lround(job().largest(parts));
    for (Index first = 0; first < strips; first += stretch) {
      if (job().checkpoint()) return false;
      const Index end = std::min(strips, first + stretch);
      for (Index wave = first + job().rank(); wave < end; wave += Index{parts} * job().size()) {
        context.monitor.poll();
        context.team.run(parts, [&](int part) {
          const Index number = wave + (Index{part} * job().size());
          if (number < end) sift(w, list, number * kHeight, work[part]);
        });
        for (Strip& strip : work) list.take(std::exchange(strip.found, {}));
      }
    }
    return true;
  }

 private:
  void sift(GraphView w, const Shortlist& list, Index top, Strip& strip) const {
    const Range rows{top, std::min(p_, top + kHeight)};
    const Index height = rows.size();
    strip.rows.resize(kHeight * p_);
    strip.columns.resize(kHeight * p_);
    double* lines = strip.rows.data();
    for (Index r = 0; r < height; ++r) {
      samples_.covariances(top + r, {0, p_}, lines + (r * p_), strip.scratch);
    }
    for (Index j = 0; j < p_; ++j) {
      for (Index r = 0; r < height; ++r) strip.columns[(j * height) + r] = lines[(r * p_) + j];
    }
    for (Index r = 0; r < height; ++r) {
      samples_.multiply(row_of(w, top + r), Range{top, p_}, lines + (r * p_) + top, strip.scratch);
    }
    constexpr Index kBand = 128;
    std::vector<double> band(kBand * height);
    for (Index first = top; first < p_; first += kBand) {
      const Range run{first, std::min(p_, first + kBand)};
      spmm::multiply_rows<double>(job().context().isa, w, run,
                                  row_major<double>(strip.columns.data(), p_, height),
                                  {band.data(), height});
      for (Index r = 0; r < height; ++r) {
        for (Index j = 0; j < run.size(); ++j)
          lines[(r * p_) + first + j] += band[(j * height) + r];
      }
    }
    list.sift<double>({lines + top, p_, rows, {top, p_}, 0.5, {}, {}}, strip.found);
  }

  Index p_;
  SparseSamples samples_;
};

}  // namespace

std::unique_ptr<Multiplier> make_sparse_form(Job& job, const Table& table, const Scaling& scaling) {
  return std::make_unique<SparseForm>(job, table, scaling);
}

}  // namespace longgrain::concord
