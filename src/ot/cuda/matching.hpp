// Small square problems with uniform weights, solved wholly on the device.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "device/stream.hpp"
#include "longgrain/ot/solve.hpp"
#include "ot/cuda/kernels/entries.hpp"
#include "ot/masses.hpp"

namespace longgrain::ot::cuda {

// The masses of a problem that the kernel can take. Nothing for any other, or for bad weights, or
// if the options leave no budget.
std::optional<Masses> matching_masses(Index rows, Index columns, std::span<const double> a,
                                      std::span<const double> b, const Options& options);

// Solves them side by side, and gives whole results. It gives none where an entry is bad, where
// there is no plan, or where it cannot prove the plan to full precision: the general solver, which
// is made for hard inputs, must then take over.
template <class T>
std::vector<std::optional<Result>> try_matchings(std::span<const Entries<T>> costs,
                                                 std::span<const Masses> masses,
                                                 device::Stream& stream, Context& context);

// The same for a solve of one problem, which need not be a small matching.
template <class T>
std::optional<Result> try_matching(Entries<T> cost, std::span<const double> a,
                                   std::span<const double> b, const Options& options,
                                   device::Stream& stream, Context& context);

}  // namespace longgrain::ot::cuda
