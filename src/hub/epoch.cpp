#include "hub/epoch.hpp"

#include <algorithm>
#include <utility>

namespace longgrain::hub {

Blueprint::Blueprint(Job described, int stripe_count)
    : job(std::move(described)),
      chunks(cut(job)),
      arithmetic(job.precision, job.options.wire),
      stripe_of(assign_stripes(chunks, stripe_count)),
      stripes(stripe_count) {
  for (int chunk = 0; chunk < chunk_count(); ++chunk) {
    std::vector<int>& stripe = stripes[stripe_of[chunk]];
    slot_of.push_back(static_cast<int>(stripe.size()));
    stripe.push_back(chunk);
    // The longest frames hold three moments of a chunk, or a byte for each chunk of a stripe.
    max_payload =
        std::max({max_payload, 3 * arithmetic.exact_bytes(size_of(chunk)), stripe.size()});
  }
}

Epoch::Epoch(std::shared_ptr<const Blueprint> of, View agreed, MemberId id)
    : blueprint(std::move(of)),
      view(std::move(agreed)),
      layout(blueprint->job, blueprint->chunks, view),
      self(view.find(id)) {}

}  // namespace longgrain::hub
