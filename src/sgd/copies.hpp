// Each part's copies of the common variables, and the exchange of changes to them.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "sgd/sharing.hpp"
#include "sgd/vectors.hpp"
#include "sgd/views.hpp"

namespace longgrain::sgd {

// During an epoch the copied variables live in a pool, in the order of their tiers, so those that
// are due for an exchange are the first few cache lines of it. Every thread's changes
// count, but for those that `sticky_zeros` drops.
class Copies {
 public:
  Copies(const Workload& workload, const Sharing& sharing, bool in_rounds);

  // Around an epoch, on the calling thread.
  void fill_pool(Context& context, std::span<const double> values);
  void empty_pool(Context& context, std::span<double> values) const;

  // How many variables are due after a part's `steps`-th step.
  [[nodiscard]] Index due_after(Index steps) const {
    return due_[std::countr_zero(static_cast<std::uint64_t>(steps))];
  }
  [[nodiscard]] Index all() const { return std::ssize(variables_); }

  // A part begins an epoch with this.
  void start(int part);

  // Adds the part's changes to the pool and takes up those of the others, with no waiting.
  void exchange(int part, Index count);

  // The same in a fixed order. All parts must have published before any collects.
  void publish(int part, Index count);
  void collect(int part, Index count, bool last);

  [[nodiscard]] OwnView replica(int part) { return {parts_[part].copies.data()}; }
  [[nodiscard]] SharedView shared(int part, double* values) {
    return {values, table_, parts_[part].copies.data()};
  }
  [[nodiscard]] DeferredView deferred(int part, double* values, std::vector<Change>& changes) {
    return {shared(part, values), parts_[part].copies.end(), &changes};
  }

 private:
  struct Part {
    Vector copies;
    Vector known;      // What the pool held at the latest exchange.
    Vector published;  // The changes since then.
  };

  void build_table(const Workload& workload, const Sharing& sharing);

  template <class Visit>
  void for_each_number(Part& part, Index count, const Visit& visit);

  Index width_;
  bool sticky_zeros_;
  std::vector<std::int32_t> variables_;
  std::vector<std::int32_t> places_;  // Of each of those, in a part's copies.
  std::array<Index, Sharing::kTiers> due_{};
  std::vector<std::int32_t> variable_in_;
  CopyTable table_;
  Vector pool_;
  std::vector<Part> parts_;
};

}  // namespace longgrain::sgd
