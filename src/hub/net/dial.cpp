#include "hub/net/dial.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace longgrain::hub {

Dial::Dial(Loop& loop, Address address, std::string secret, const Hello& hello, Done done)
    : loop_(loop),
      address_(std::move(address)),
      secret_(std::move(secret)),
      hello_(hello),
      done_(std::move(done)) {}

void Dial::start() { loop_.post(weakly(this, &Dial::connect)); }

void Dial::connect() {
  challenged_ = false;
  missing_ = challenge_;
  try {
    channel_ = std::make_unique<Channel>(loop_, Descriptor::connect(address_));
  } catch (const std::exception& error) {
    fail(error.what());
    return;
  }
  channel_->when_readable(weakly(this, &Dial::read));
}

void Dial::read() {
  try {
    if (!advance()) {
      channel_->when_readable(weakly(this, &Dial::read));
      return;
    }
  } catch (const ProtocolError& error) {
    fail(error.what());
    return;
  } catch (const std::runtime_error& error) {
    if (!challenged_) {
      fail(error.what());
      return;
    }
    // A crowded listener gave our place away. If it has died instead, the next attempt says so.
    channel_.reset();
    loop_.post_after(pause_, weakly(this, &Dial::connect));
    pause_ = std::min(2 * pause_, 0.25);
    return;
  }
  done_(channel_->release(), {});
}

// Returns whether both sides have given their proofs.
bool Dial::advance() {
  missing_ = channel_->socket().receive(missing_);
  if (!missing_.empty()) return false;
  if (challenged_) {
    check_verdict(secret_, challenge_, answer_, verdict_);
    return true;
  }
  answer_ = make_answer(secret_, challenge_, hello_);
  challenged_ = true;
  missing_ = verdict_;
  channel_->socket().send(answer_);
  return false;
}

void Dial::fail(const char* reason) {
  channel_.reset();
  done_({}, concat("cannot connect to ", describe(address_), ": ", reason));
}

}  // namespace longgrain::hub
