#pragma once

#include <optional>

#include "hub/lane/links.hpp"
#include "hub/messages.hpp"

namespace longgrain::hub {

// Times exchanges with one partner. An empty one comes first, so that both clocks start together.
// Each call returns the answer if it has just become known.
class Prober {
 public:
  explicit Prober(Links& links) : links_(&links) {}

  std::optional<Exchanged> start(const Exchange& order);
  std::optional<Exchanged> receive(const Frame& frame);

 private:
  void turn_to(std::int64_t serial);
  std::optional<Exchanged> advance();
  void send(std::int64_t bytes);

  Links* links_;
  std::optional<Exchange> order_;
  std::int64_t serial_ = 0;
  int sent_ = 0;
  int received_ = 0;
  double started_ = 0;
};

}  // namespace longgrain::hub
