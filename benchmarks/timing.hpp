// Shared by the benchmarks in C++.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "base/index.hpp"
#include "base/team.hpp"

namespace longgrain {

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The best of a copy, a scaling in place and an update in place, in bytes read and written a
// second.
template <class T>
double streaming_bandwidth(T* x, const T* c, Index size, Team& team) {
  const auto rate = [&](int words, const auto& loop) {
    const double seconds = seconds_for([&] {
      team.run(team.size(), [&](int part) { loop(Range{0, size}.piece(part, team.size())); });
    });
    return words * static_cast<double>(size * sizeof(T)) / seconds;
  };
  const auto copy = [=](Range own) {
    std::memcpy(x + own.begin, c + own.begin, own.size() * sizeof(T));
  };
  const auto scale = [=](Range own) {
    for (Index at = own.begin; at < own.end; ++at) x[at] *= T{0.5};
  };
  const auto update = [=](Range own) {
    for (Index at = own.begin; at < own.end; ++at) x[at] += T{0.5} * c[at];
  };
  return std::max({rate(2, copy), rate(2, scale), rate(3, update)});
}

}  // namespace longgrain
