#include "sgd/copies.hpp"

#include <algorithm>
#include <atomic>

#include "base/resources.hpp"
#include "base/scramble.hpp"

namespace longgrain::sgd {

Copies::Copies(const Workload& workload, const Sharing& sharing, bool in_rounds)
    : width_(workload.width), sticky_zeros_(workload.sticky_zeros) {
  if (sharing.replicas) {
    variables_ = places_ = sharing.copied;
    due_ = sharing.due;
  } else if (!sharing.copied.empty()) {
    build_table(workload, sharing);
  }
  const Index copies = width_ * (sharing.replicas ? workload.variables : std::ssize(variable_in_));
  const Index pooled = width_ * all();
  require_memory(8.0 * sharing.parts * static_cast<double>(copies + (2 * pooled)),
                 "a copy of the variables for each thread", "use fewer threads");
  pool_ = Vector(pooled);
  for (int part = 0; part < sharing.parts; ++part) {
    parts_.push_back({Vector(copies), Vector(pooled), in_rounds ? Vector(pooled) : Vector()});
  }
}

// Of two variables with one hash, the later stays shared. So try a few hashes.
void Copies::build_table(const Workload& workload, const Sharing& sharing) {
  const int bits = 2 + std::bit_width(sharing.copied.size());
  const auto fill = [&](std::uint32_t multiplier) {
    variable_in_.assign(Index{1} << bits, -1);
    table_ = {variable_in_.data(), multiplier, 32 - bits};
    double clashes = 0;
    for (const std::int32_t variable : sharing.copied) {
      std::int32_t& holder = variable_in_[table_.place_of(variable)];
      if (holder < 0) holder = variable;
      if (holder != variable) clashes += workload.touches(variable) * workload.touches(variable);
    }
    return std::pair(clashes, multiplier);
  };
  auto best = fill(0x9e3779b1U);
  for (std::uint64_t trial = 0; trial < 16 && best.first > 0; ++trial) {
    best = std::min(best, fill(static_cast<std::uint32_t>(scramble(trial)) | 1U));
  }
  fill(best.second);

  Index next = 0;
  for (int tier = 0; tier < Sharing::kTiers; ++tier) {
    for (; next < sharing.due[tier]; ++next) {
      const Index place = table_.place_of(sharing.copied[next]);
      if (variable_in_[place] != sharing.copied[next]) continue;
      variables_.push_back(sharing.copied[next]);
      places_.push_back(static_cast<std::int32_t>(place));
    }
    due_[tier] = all();
  }
}

void Copies::fill_pool(Context& context, std::span<const double> values) {
  for_each_index(context, all(), width_, [&](Index at) {
    for (Index k = 0; k < width_; ++k) {
      pool_[(at * width_) + k] = values[(variables_[at] * width_) + k];
    }
  });
}

void Copies::empty_pool(Context& context, std::span<double> values) const {
  // On one thread, since neighbours in `values` may be far apart in the pool.
  context.monitor.poll();
  for (Index at = 0; at < all(); ++at) {
    for (Index k = 0; k < width_; ++k) {
      values[(variables_[at] * width_) + k] = pool_[(at * width_) + k];
    }
  }
}

// Calls visit(place in the pool, the part's copy) for each number of the first `count` variables.
template <class Visit>
void Copies::for_each_number(Part& part, Index count, const Visit& visit) {
  if (width_ == 1) {
    for (Index at = 0; at < count; ++at) visit(at, part.copies[places_[at]]);
    return;
  }
  for (Index at = 0; at < count; ++at) {
    for (Index k = 0; k < width_; ++k) {
      visit((at * width_) + k, part.copies[(places_[at] * width_) + k]);
    }
  }
}

void Copies::start(int part) {
  Part& own = parts_[part];
  for_each_number(own, all(), [&](Index at, double& copy) {
    copy = own.known[at] = SharedView::load(&pool_[at]);
  });
}

void Copies::exchange(int part, Index count) {
  Part& own = parts_[part];
  for_each_number(own, count, [&](Index at, double& copy) {
    const std::atomic_ref pooled(pool_[at]);
    const double change = copy - own.known[at];
    if (change == 0) {
      copy = pooled.load(std::memory_order_relaxed);
    } else if (sticky_zeros_ && copy == 0) {  // Two such changes would add up to a change of sign.
      pooled.store(0, std::memory_order_relaxed);
    } else {
      copy = pooled.fetch_add(change, std::memory_order_relaxed) + change;
    }
    own.known[at] = copy;
  });
}

void Copies::publish(int part, Index count) {
  Part& own = parts_[part];
  for_each_number(own, count,
                  [&](Index at, double copy) { own.published[at] = copy - own.known[at]; });
}

void Copies::collect(int part, Index count, bool last) {
  Part& own = parts_[part];
  for_each_number(own, count, [&](Index at, double& copy) {
    const double known = own.known[at];
    double sum = known;
    bool zeroed = false;
    for (const Part& other : parts_) {
      sum += other.published[at];
      zeroed |= other.published[at] == -known;
    }
    copy = own.known[at] = sticky_zeros_ && zeroed && known != 0 ? 0 : sum;
    if (last && part == 0) pool_[at] = copy;
  });
}

}  // namespace longgrain::sgd
