#include "hub/lane/prober.hpp"

#include <algorithm>

#include "hub/clock.hpp"

namespace longgrain::hub {

std::optional<Exchanged> Prober::start(const Exchange& order) {
  turn_to(order.serial);
  order_ = order;
  return advance();
}

std::optional<Exchanged> Prober::receive(const Frame& frame) {
  turn_to(frame.round);
  if (frame.count > 0) return std::nullopt;  // The bytes that are still to come.
  ++received_;
  return advance();
}

// The partner may get its order first.
void Prober::turn_to(std::int64_t serial) {
  if (serial == serial_) return;
  serial_ = serial;
  sent_ = received_ = 0;
  order_.reset();
}

std::optional<Exchanged> Prober::advance() {
  if (!order_) return std::nullopt;
  const Exchange order = *order_;
  while (received_ >= sent_) {
    if (sent_ == 1) started_ = now();
    if (sent_ > order.repeats) {
      order_.reset();
      return Exchanged{serial_, (now() - started_) / order.repeats};
    }
    send(sent_++ == 0 ? 0 : order.bytes);
  }
  return std::nullopt;
}

void Prober::send(std::int64_t bytes) {
  Block filler;
  do {
    const std::size_t size = std::min<std::size_t>(bytes, kPieceBytes);
    if (filler.size() != size) {
      filler = Block(size);
      std::fill_n(filler.data(), size, std::byte{});
    }
    bytes -= static_cast<std::int64_t>(size);
    links_->send(order_.value_or(Exchange{}).partner,
                 frame_of(Kind::kProbe, serial_, 0, filler, bytes));
  } while (bytes > 0);
}

}  // namespace longgrain::hub
