// A row times the weights, and its multiples added to them, through any view.
#pragma once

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

// z += sum_j x_j weight(number of j), without the intercept. A block starts with those numbers.
template <class View, class Outputs, class Weight>
void add_scores(Row row, const View& view, Index width, Outputs outputs, const Weight& weight,
                double* __restrict z) {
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
    for (Index at = 0; at < row.size; ++at) {
      double* block = view.at(row.column[at], width);
      const double x = row.value[at];
      for (Index k = 0; k < outputs; ++k) z[k] += x * weight(view.load(block + k));
    }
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
             const double* __restrict multiples) {
  for_each_entry(problem, row, [&view, outputs, multiples, first = *multiples](Index j, double x) {
    double* block = view.at(j, outputs);
    view.add(block, first * x);
    for (Index k = 1; k < outputs; ++k) view.add(block + k, multiples[k] * x);
  });
}

}  // namespace longgrain::sgd
