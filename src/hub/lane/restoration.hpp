// A round that replaces one stripe's state by what one worker offers.
#pragma once

#include <vector>

#include "hub/lane/links.hpp"
#include "hub/lane/work.hpp"

namespace longgrain::hub {

class Restoration final : public Work {
 public:
  Restoration(const Links& links, int source);
  void receive(int from, Frame frame) override;

 private:
  const Links* links_;
  int source_;
};

// The source's side. `state` has all chunks of the job.
void send_restored(Links& links, std::int64_t round, const std::vector<Kept>& state);

}  // namespace longgrain::hub
