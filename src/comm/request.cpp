#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

using Seconds = std::chrono::duration<double>;

bool Request::wait_for(double seconds) {
  if (!transfer_) return true;
  const Transfer::State state = transfer_->wait_for(Seconds(seconds));
  if (state == Transfer::State::kPending) return false;
  transfer_.reset();
  if (state == Transfer::State::kWrongSize) {
    throw std::length_error(concat("rank ", rank_, " expected ", bytes_, " bytes from rank ", peer_,
                                   ", which sent a message of another size"));
  }
  if (state == Transfer::State::kLost) {
    throw NetworkError(
        concat("rank ", rank_, " lost rank ", peer_, ", which has ended or is cut off"));
  }
  return true;
}

bool Request::test() { return wait_for(0); }

void Request::wait() {
  constexpr double kSlice = 0.05;  // Seconds between looks at `cancelled`.
  if (!transfer_) return;
  const auto start = std::chrono::steady_clock::now();
  double left = options_->timeout;
  while (!wait_for(std::min(left, kSlice))) {
    if (options_->cancelled && options_->cancelled()) throw Cancelled();
    left = options_->timeout - Seconds(std::chrono::steady_clock::now() - start).count();
    if (left <= 0) {
      throw NetworkError(concat("rank ", rank_, " waited ", options_->timeout, " s for rank ",
                                peer_, sending_ ? " to receive " : " to send ", bytes_, " bytes"));
    }
  }
}

}  // namespace longgrain::comm
