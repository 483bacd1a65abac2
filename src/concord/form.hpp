// The ways to multiply by S. The solver sees nothing else of the data.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "concord/covariance.hpp"
#include "concord/shortlist.hpp"

namespace longgrain::concord {

using Variables = std::span<const std::int32_t>;

// sum_k weights[k] e_{variables[k]}, such as a row of W.
struct Combination {
  Variables variables;
  std::span<const double> weights;
};

inline Combination row_of(GraphView graph, Index row) {
  const Index first = graph.row_start[row];
  const Index count = graph.row_start[row + 1] - first;
  return {graph.column.subspan(first, count), graph.value.subspan(first, count)};
}

class Multiplier {
 public:
  Multiplier() = default;
  Multiplier(const Multiplier&) = delete;
  Multiplier(Multiplier&&) = delete;
  Multiplier& operator=(const Multiplier&) = delete;
  Multiplier& operator=(Multiplier&&) = delete;
  virtual ~Multiplier() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;

  // The run of `columns`, which are in order, for which this rank works out that row of W S.
  [[nodiscard]] virtual Range share(Index row, Variables columns) const = 0;

  // out[j] = (left' S)[columns[j]], for columns in this rank's share. `scratch` is the thread's
  // own: it is empty at first, and only this function changes it.
  virtual void multiply(Combination left, Variables columns, double* out,
                        std::vector<double>& scratch) const = 0;
  // About how many nanoseconds that takes.
  [[nodiscard]] virtual Index work(Index terms, Index columns) const = 0;
  // For a longer row of W, that is quicker than to read the row's own block of S.
  [[nodiscard]] virtual Index longest_cached_row() const = 0;

  // Collective, the full pass: each pair's entry of (S W + W S) / 2 goes to the list of one rank.
  // Returns false if time ran out first.
  [[nodiscard]] virtual bool survey(GraphView w, Shortlist& list) const = 0;
};

// Collective. The job must outlive what they return.
std::unique_ptr<Multiplier> make_multiplier(Job& job, const Table& table, const Scaling& scaling,
                                            Form form);
std::unique_ptr<Multiplier> make_cov_form(Job& job, ColumnBlock block, Index variables);
std::unique_ptr<Multiplier> make_obs_form(Job& job, const Table& table, const Scaling& scaling);
std::unique_ptr<Multiplier> make_sparse_form(Job& job, const Table& table, const Scaling& scaling);

double bytes_of_samples(const Table& table);  // What each rank holds in an Obs form.

// What the Obs forms have in common: each rank has all samples, and takes its turn at the rows.
class FromSamples : public Multiplier {
 public:
  explicit FromSamples(Job& job) : job_(&job) {}

  [[nodiscard]] std::string_view name() const final { return "obs"; }
  [[nodiscard]] Range share(Index row, Variables columns) const final {
    return {0, row % job_->size() == job_->rank() ? std::ssize(columns) : 0};
  }

 protected:
  [[nodiscard]] Job& job() const { return *job_; }

 private:
  Job* job_;
};

}  // namespace longgrain::concord
