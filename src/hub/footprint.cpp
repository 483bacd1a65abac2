#include "hub/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/resources.hpp"
#include "base/text.hpp"
#include "hub/block.hpp"
#include "hub/numeric/arithmetic.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::hub {
namespace {

double kept_share(const JobOptions& options) {
  // A lone server's replicas can lie only with the workers.
  if (options.servers > 0)
    return options.servers == 1 && options.replicate ? 1.0 / options.workers : 0;
  return std::min((options.replicate ? 2.0 : 1.0) / options.workers, 1.0);
}

double model_bytes(const Job& job) {
  const double elements = std::accumulate(job.sizes.begin(), job.sizes.end(), 0.0);
  return elements * static_cast<double>(element_bytes(job.precision));
}

}  // namespace

Footprint::Footprint(const Job& job)
    : model_bytes_(model_bytes(job)),
      wire_share_(job.options.wire == Wire::kExact
                      ? 1
                      : 2 / static_cast<double>(element_bytes(job.precision))),
      has_parameters_(job.has_parameters),
      kept_share_(kept_share(job.options)) {
  if (has_parameters_) {
    require_memory(model_bytes_, "the hub's copy of the parameters",
                   "let the hub only sum, or leave out those that are frozen");
  }
}

void Footprint::add_call(const Call& call, bool first_step) {
  int moments = call.rules.empty() ? 0 : count_moments(call.rules.front());
  for (const train::Rule& rule : call.rules) moments = std::min(moments, count_moments(rule));
  // A step stages new moments beside the old, which the first step has yet to make.
  if (first_step) moments *= 2;
  require(pushed_bytes_, moments);
  new_moments_ = moments;
}

void Footprint::add_gradient(double bytes) {
  require(pushed_bytes_ + bytes, new_moments_);
  pushed_bytes_ += bytes;
}

void Footprint::end_step() {
  held_ = std::max(held_, pushed_bytes_ * copies(new_moments_));
  pushed_bytes_ = 0;
  room_.reset();
}

// The gradient, the result, and the moments.
double Footprint::copies(int new_moments) const {
  return wire_share_ + (has_parameters_ ? 1 : wire_share_) + (new_moments * kept_share_);
}

void Footprint::require(double bytes, int new_moments) {
  const double more = (bytes * copies(new_moments)) - held_;
  if (more < kTooFewBytesToCheck) return;
  // Read once in a step, since the step's own blocks soon lower it.
  if (!room_) release_spare_blocks();
  const double room = room_ ? *room_ : available_bytes();
  if (more > room) {
    const bool keeps_moments = new_moments > 0 && kept_share_ > 0;
    throw OutOfMemory(concat("a step of the hub with every gradient needs ",
                             describe_bytes((model_bytes_ * copies(new_moments)) - held_), ", but ",
                             describe_bytes(room), " is available; ",
                             keeps_moments ? "use more workers, or two or more dedicated servers"
                                           : "train fewer parameters"));
  }
  room_ = room;
}

std::optional<std::string> server_shortage(const Job& job, double room) {
  constexpr double kAdamCopies = 6;  // The values and two moments, each staged beside the old.
  const double alone = (job.has_parameters ? kAdamCopies : 1) * model_bytes(job);
  const double shared = job.has_parameters && job.options.replicate ? 2 * alone : alone;
  const double need = job.options.servers > 1 ? shared / job.options.servers : alone;
  if (need <= room) return std::nullopt;
  const auto enough = static_cast<std::int64_t>(std::ceil(shared / std::max(room, 0x1p20)));
  return concat("this server may need ", describe_bytes(need), " for its share of the model, but ",
                describe_bytes(room), " is available; that takes ", enough, " such servers");
}

}  // namespace longgrain::hub
