#include "hub/numeric/tally.hpp"

#include <utility>

#include "base/text.hpp"
#include "hub/numeric/kernels/kernels.hpp"

namespace longgrain::hub {

Tally::Tally(const Arithmetic& arithmetic, int slots, bool ordered)
    : arithmetic_(arithmetic), has_(slots), missing_(slots), early_(ordered ? slots : 0) {}

bool Tally::has(int slot) const { return has_.at(slot); }

bool Tally::complete() const { return missing_ == 0; }

std::int64_t Tally::count() const { return count_; }

void Tally::add(int slot, Block wire, std::int64_t count) {
  if (has(slot)) reject("slot ", slot, " has its gradient already");
  has_[slot] = true;
  --missing_;
  count_ += count;
  if (count == 0) wire = {};

  const auto queue = [&](Block block) {
    if (block.empty()) return;
    ready_.reserve(kMaxTerms);
    ready_.push_back(std::move(block));
    // A pass for each block would read and write the total each time. Waiting for all of them
    // would let the first ones leave the cache.
    if (ready_.size() == kMaxTerms) fold();
  };
  if (early_.empty()) {
    queue(std::move(wire));
    return;
  }
  early_[slot] = std::move(wire);
  while (next_ < std::ssize(has_) && has_[next_]) queue(std::exchange(early_[next_++], {}));
}

Block Tally::take_sum() {
  if (total_.empty() && ready_.size() == 1 && arithmetic_.is_exact()) {
    total_ = ready_.front();
    ready_.clear();
  }
  fold();
  return std::exchange(total_, {});
}

void Tally::fold() {
  if (ready_.empty()) return;
  total_ = arithmetic_.accumulate(total_, ready_);
  ready_.clear();
}

}  // namespace longgrain::hub
