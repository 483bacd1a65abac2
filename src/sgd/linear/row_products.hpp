// A row times the weights, and its multiples added to them, through any view.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "sgd/linear/problem.hpp"

namespace longgrain::sgd {

// A count of outputs is an Index, or this, which lets the compiler drop the loops over them.
using One = std::integral_constant<Index, 1>;

// Calls work(outputs) with the type that suits.
template <class Work>
decltype(auto) with_outputs(Index outputs, const Work& work) {
  return outputs == 1 ? work(One()) : work(outputs);
}

// Calls visit(feature, value) for each entry of a row, and then for the intercept.
template <class Visit>
void for_each_entry(const Problem& problem, Row row, const Visit& visit) {
#pragma GCC unroll 4
  for (Index at = 0; at < row.size; ++at) visit(Index{row.column[at]}, row.value[at]);
  if (problem.scaling > 0) visit(problem.features(), problem.scaling);
}

// Calls visit(first, count) for runs of outputs, each few enough to stay in registers for a row.
template <class Visit>
void for_each_run(Index outputs, const Visit& visit) {
  Index first = 0;
  const auto take = [&](auto count) {
    for (; first + count <= outputs; first += count) visit(first, count);
  };
  take(std::integral_constant<Index, 8>());
  take(std::integral_constant<Index, 4>());
  take(std::integral_constant<Index, 2>());
  take(One());
}

// z += sum_j x_j weight(number of j), without the intercept. A block starts with those numbers.
template <class View, class Outputs, class Weight>
void add_scores(Row row, const View& view, Index width, Outputs outputs, const Weight& weight,
                double* z) {
  if constexpr (std::is_same_v<Outputs, One>) {
    const auto product = [&](Index at) {
      return row.value[at] * weight(view.load(view.at(row.column[at], width)));
    };
    double even = 0;
    double odd = 0;
    Index at = 0;
    for (; at + 4 <= row.size; at += 4) {
      even += product(at) + product(at + 2);
      odd += product(at + 1) + product(at + 3);
    }
    for (; at < row.size; ++at) even += product(at);
    *z += even + odd;
  } else {
    for_each_run(outputs, [&](Index first, auto count) {
      std::array<double, count> sums{};
      for (Index at = 0; at < row.size; ++at) {
        double* block = view.at(row.column[at], width) + first;
        for (Index k = 0; k < count; ++k) sums[k] += row.value[at] * weight(view.load(block + k));
      }
      for (Index k = 0; k < count; ++k) z[first + k] += sums[k];
    });
  }
}

// The scores of a row, where blocks hold the weights themselves.
template <class View, class Outputs>
void find_scores(const Problem& problem, Row row, const View& view, Index width, Outputs outputs,
                 double* z) {
  double* intercepts = view.at(problem.features(), width);
  for (Index k = 0; k < outputs; ++k) z[k] = problem.scaling * view.load(intercepts + k);
  add_scores(row, view, width, outputs, [](double number) { return number; }, z);
}

template <class View, class Outputs>
void add_row(const Problem& problem, Row row, const View& view, Outputs outputs,
             const double* multiples) {
  const auto add_run = [&](Index first, auto count) {
    std::array<double, count> run{};
    std::copy_n(multiples + first, run.size(), run.begin());
    for_each_entry(problem, row, [&](Index feature, double x) {
      double* block = view.at(feature, outputs) + first;
      for (Index k = 0; k < count; ++k) view.add(block + k, run[k] * x);
    });
  };
  if constexpr (std::is_same_v<Outputs, One>) {
    add_run(0, outputs);
  } else {
    for_each_run(outputs, add_run);
  }
}

}  // namespace longgrain::sgd
