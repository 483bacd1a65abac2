// The start of an epoch, for one stripe. Every member tells all others what it has of each chunk.
// Each then works out alike who sends what, so that nothing needs to be asked for. A first start, a
// new member, a moved chunk and a lost server are all the same case.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hub/lane/fallback.hpp"
#include "hub/lane/links.hpp"
#include "hub/lane/parcel.hpp"

namespace longgrain::hub {

// The chunks whose owner is gone, by where their moments come from.
struct Recovery {
  std::int64_t replica = 0;
  std::int64_t checkpoint = 0;
  std::int64_t afresh = 0;
};

struct Supplies {
  bool wants_snapshot = false;
  Bytes snapshot;
  std::shared_ptr<Fallback> fallback;
};

class Handover {
 public:
  Handover(Links& links, std::vector<Kept>& kept, Supplies supplies);
  void start();
  void receive(int from, const Frame& frame);

  [[nodiscard]] bool done() const { return decided_ && awaited_ == 0; }
  [[nodiscard]] const Recovery& recovery() const { return recovery_; }
  [[nodiscard]] Bytes take_snapshot() {
    return supplies_.wants_snapshot ? parcel_.take() : nullptr;
  }

 private:
  struct Holdings {
    bool told = false;
    std::int64_t flags = 0;
    Block chunks;
  };

  void decide();
  void pass_snapshot();
  void pass_values(int slot);
  void pass_moments(int slot);
  [[nodiscard]] bool holds(int place, int slot, std::byte what) const;
  [[nodiscard]] int holder(int slot, std::byte what) const;
  [[nodiscard]] int first_with(std::int64_t flag) const;

  Links* links_;
  const Epoch* epoch_;
  std::vector<Kept>* kept_;
  Supplies supplies_;
  int slots_;  // None while the job has no state.
  std::vector<Holdings> holdings_;
  int told_ = 0;
  bool decided_ = false;
  std::int64_t awaited_ = 0;
  Parcel parcel_;
  Recovery recovery_;
};

}  // namespace longgrain::hub
