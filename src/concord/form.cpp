#include "concord/form.hpp"

#include "base/text.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::concord {
namespace {

// To make S costs as much as one pass of the Obs form. After that a pass costs the entries in a
// row of W, and not the samples, for each pair. But S must not dwarf the data.
bool suits_cov(const Table& table, int ranks) {
  constexpr Index kFewSamples = 128;
  constexpr Index kTimesTheData = 16;
  const Index p = table.variables();
  const Index always_allowed = Index{1} << (table.is_sparse() ? 27 : 26);
  return table.samples() >= std::min(p, kFewSamples) &&
         p * p / ranks <= std::max(always_allowed, kTimesTheData * table.stored());
}

bool fits(Job& job, double bytes) {
  try {
    job.require_memory(bytes, "", "");
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

bool cov_fits(Job& job, Index p) {
  const double share = static_cast<double>(p * p) * sizeof(double) / job.size();
  return fits(job, 2 * share);  // Twice, to leave room for the graph.
}

}  // namespace

double bytes_of_samples(const Table& table) {
  if (table.is_sparse()) return 3 * static_cast<double>(table.stored()) * sizeof(Entry);
  return static_cast<double>(table.samples() * table.variables()) *
         (sizeof(double) + (2 * sizeof(float)));
}

std::unique_ptr<Multiplier> make_multiplier(Job& job, const Table& table, const Scaling& scaling,
                                            Form form) {
  job.context().monitor.enter_stage("preparing");
  if (table.covariance() != nullptr) {
    if (form == Form::kObs) reject("the obs form needs samples, but X is a covariance matrix");
    form = Form::kCov;
  }
  if (form == Form::kCov ||
      (form == Form::kAuto && suits_cov(table, job.size()) &&
       (table.variables() <= table.samples() || cov_fits(job, table.variables())))) {
    // If time runs out first, the Obs form stands in, since a result still needs its objective.
    const bool may_stop =
        job.has_time_limit() && table.covariance() == nullptr && fits(job, bytes_of_samples(table));
    if (auto block = make_covariance(job, table, scaling, may_stop)) {
      return make_cov_form(job, std::move(*block), table.variables());
    }
  }
  return (table.is_sparse() ? make_sparse_form : make_obs_form)(job, table, scaling);
}

}  // namespace longgrain::concord
