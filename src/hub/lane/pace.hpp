// Keeps a worker's stripes abreast. If TCP favoured one stripe here and another on the next worker,
// few chunks would be whole before the end, and the links back from the servers would stand idle.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <span>

#include "longgrain/hub/options.hpp"

namespace longgrain::hub {

// Shared by the lanes' threads. The counts are only advice, so they need no order.
class Pace {
 public:
  void note(int stripe, std::size_t unsent) {
    stripes_.at(stripe).unsent.store(unsent, std::memory_order_relaxed);
  }

  // Of the first `stripes`, the most gradients that one has yet to send.
  [[nodiscard]] std::size_t most_unsent(int stripes) const {
    std::size_t most = 0;
    for (const Stripe& stripe : std::span(stripes_).first(stripes)) {
      most = std::max(most, stripe.unsent.load(std::memory_order_relaxed));
    }
    return most;
  }

 private:
  struct alignas(64) Stripe {
    std::atomic<std::size_t> unsent = 0;
  };

  std::array<Stripe, kMaxThreads> stripes_;
};

}  // namespace longgrain::hub
