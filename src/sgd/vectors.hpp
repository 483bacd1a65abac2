// Long arrays of numbers, and loops over them on the team.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/context.hpp"
#include "base/summation.hpp"

namespace longgrain::sgd {

// Zeros at first. It lies in huge pages, since a model is read at random places.
class Vector {
 public:
  Vector() = default;
  explicit Vector(Index size) : buffer_(size), size_(size) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] double* data() { return buffer_.data(); }
  [[nodiscard]] const double* data() const { return buffer_.data(); }
  [[nodiscard]] double* begin() { return data(); }
  [[nodiscard]] const double* begin() const { return data(); }
  [[nodiscard]] double* end() { return data() + size_; }
  [[nodiscard]] const double* end() const { return data() + size_; }
  double& operator[](Index at) { return std::span(*this)[at]; }
  const double& operator[](Index at) const { return std::span(*this)[at]; }

 private:
  Buffer<double> buffer_;
  Index size_ = 0;
};

// How many parts `count` items deserve, if each takes about `work` nanoseconds.
inline int parts_for_loop(const Context& context, Index count, Index work) {
  constexpr Index kWorthAThread = 30'000;
  return std::min(context.team.parts_for(count * work, kWorthAThread),
                  context.team.parts_for(count, 1));
}

template <class Body>
void for_each_index(Context& context, Index count, Index work, const Body& body) {
  context.sweep(parts_for_loop(context, count, work), count, work, [&](int, Range range) {
    for (Index at = range.begin; at < range.end; ++at) body(at);
  });
}

// The same for the same number of threads. Short runs are added plainly, and their sums accurately.
template <class Term>
double sum_over(Context& context, Index count, Index work, const Term& term) {
  constexpr Index kRun = 64;
  std::vector<double> sums(parts_for_loop(context, count, work));
  context.sweep(static_cast<int>(sums.size()), count, work, [&](int part, Range range) {
    AccurateSum sum;
    for (Index first = range.begin; first < range.end; first += kRun) {
      double run = 0;
      for (Index at = first; at < std::min(first + kRun, range.end); ++at) run += term(at);
      sum.add(run);
    }
    sums[part] += sum.value();
  });
  return accurate_sum(sums);
}

// At least 0.
template <class Term>
double largest_over(Context& context, Index count, Index work, const Term& term) {
  std::vector<double> largest(parts_for_loop(context, count, work));
  context.sweep(static_cast<int>(largest.size()), count, work, [&](int part, Range range) {
    double most = largest[part];
    for (Index at = range.begin; at < range.end; ++at) most = std::max(most, term(at));
    largest[part] = most;
  });
  return std::ranges::max(largest);
}

inline void copy(Context& context, std::span<const double> from, std::span<double> to) {
  for_each_index(context, std::ssize(from), 1, [&](Index at) { to[at] = from[at]; });
}

}  // namespace longgrain::sgd
