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

bool cov_fits(Job& job, Index p) {
  try {
    const double share = static_cast<double>(p * p) * sizeof(double) / job.size();
    job.require_memory(2 * share, "", "");  // Twice, to leave room for the graph.
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

}  // namespace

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
    return make_cov_form(job, table, scaling);
  }
  return (table.is_sparse() ? make_sparse_form : make_obs_form)(job, table, scaling);
}

}  // namespace longgrain::concord
