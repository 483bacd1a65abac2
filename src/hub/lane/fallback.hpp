#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "hub/epoch.hpp"
#include "hub/messages.hpp"

namespace longgrain::hub {

// The last checkpoint, as a source of the moments that no member has. It is read at most once, by
// the first lane that needs it.
class Fallback {
 public:
  Fallback(Saved saved, std::function<void(std::string)> warn);

  [[nodiscard]] bool visible() const;  // From this host.
  // Fresh ones, after a warning, if the file turns out to be of no use.
  Moments moments(const Blueprint& blueprint, int chunk);

 private:
  void read(const Blueprint& blueprint);

  Saved saved_;
  std::function<void(std::string)> warn_;
  std::once_flag once_;
  std::vector<Kept> kept_;
};

}  // namespace longgrain::hub
