#include "longgrain/train/fused.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/checks.hpp"
#include "train/kernels/kernels.hpp"
#include "train/rules.hpp"
#include "train/stepper.hpp"

namespace longgrain::train {
namespace {

constexpr Index kChunk = Index{1} << 15;  // Elements that a thread takes at once.
constexpr Index kWorthAThread = Index{1} << 17;

template <class T>
Copy<T> as_copy(const Incoming<T>& values) {
  if (const auto* exact = std::get_if<0>(&values)) return {*exact, nullptr};
  return {nullptr, reinterpret_cast<const std::uint16_t*>(std::get<1>(values))};
}

// Fills `sources`, and returns what the passes over all slices have in common.
template <class T>
Pass<T> mixing_pass(const Mix<T>& mix, std::vector<Source<T>>& sources) {
  Pass<T> pass{};
  pass.sent = as_copy<T>(mix.sent);
  for (const Peer<T>& peer : mix.peers) {
    const Copy<T> values = as_copy<T>(peer.values);
    if (!values.exact && !values.rounded) reject("peers[", sources.size(), "] has no values");
    if (values.rounded && !pass.sent.exact && !pass.sent.rounded) {
      reject("peers[", sources.size(), "] is rounded, so the mix needs the copy that was sent");
    }
    require_nonnegative("a peer's weight", peer.weight);
    require_nonnegative("a peer's scale", peer.scale);
    sources.push_back({values, static_cast<T>(peer.weight), static_cast<T>(peer.scale)});
  }
  pass.sources = sources.data();
  pass.source_count = std::ssize(sources);
  if (const auto* exact = std::get_if<0>(&mix.outgoing)) {
    pass.outgoing = *exact;
  } else {
    pass.outgoing_rounded = reinterpret_cast<std::uint16_t*>(std::get<1>(mix.outgoing));
  }
  return pass;
}

template <class T>
void check_slice(const Slice<T>& slice, Index index, Update update) {
  const auto require = [&](bool holds, const char* what) {
    if (!holds) reject("slices[", index, "] needs ", what);
  };
  require(slice.size >= 0 && slice.offset >= 0, "a size and an offset of at least 0");
  if (slice.size == 0) return;
  require(slice.parameter != nullptr, "a parameter");
  require(update == Update::kNone || slice.step >= 1, "a step of at least 1");
  require(update <= Update::kSgd || slice.first != nullptr, "`first` for this rule");
  require(update < Update::kAdam || slice.second != nullptr, "`second` for this rule");
  require(update <= Update::kAdam || slice.window_mean != nullptr, "`window_mean` for this rule");
}

template <class T>
Pass<T> over(Pass<T> pass, const Slice<T>& slice, Index begin) {
  const auto from = [begin](auto* array) { return array ? array + begin : nullptr; };
  pass.count = std::min(kChunk, slice.size - begin);
  pass.offset = slice.offset + begin;
  pass.parameter = from(slice.parameter);
  pass.gradient = from(slice.gradient);
  pass.first = from(slice.first);
  pass.second = from(slice.second);
  pass.window_mean = from(slice.window_mean);
  return pass;
}

}  // namespace

template <class T>
double Stepper::step(std::span<const Slice<T>> slices, const Rule& rule, const Mix<T>& mix,
                     double gradient_scale) {
  check_rule(rule);
  if (!std::isfinite(gradient_scale) || gradient_scale <= 0) {
    reject("gradient_scale is ", gradient_scale, ", but must be finite and above 0");
  }
  std::vector<Source<T>> sources;
  const Pass<T> common = mixing_pass(mix, sources);

  struct Chunk {
    Index slice, begin;
  };
  std::vector<Pass<T>> passes(slices.size(), common);
  std::vector<Chunk> chunks;
  Index elements = 0;
  for (Index index = 0; index < std::ssize(slices); ++index) {
    const Slice<T>& slice = slices[index];
    if (slice.gradient) set_rule(passes[index], rule, slice.step, 1 / gradient_scale);
    check_slice(slice, index, passes[index].update);
    for (Index begin = 0; begin < slice.size; begin += kChunk) chunks.push_back({index, begin});
    elements += slice.size;
  }

  // Whoever is free takes the next chunk. Their sums are added in order afterwards.
  const auto run = kernel_for<T>(context_.isa);
  std::vector<double> moved(chunks.size());
  std::atomic<Index> next{0};
  context_.team.run(context_.team.parts_for(elements, kWorthAThread), [&](int /*part*/) {
    for (Index k = next++; k < std::ssize(chunks); k = next++) {
      moved[k] = run(over(passes[chunks[k].slice], slices[chunks[k].slice], chunks[k].begin));
    }
  });
  return std::accumulate(moved.begin(), moved.end(), 0.0);
}

template double Stepper::step(std::span<const Slice<float>>, const Rule&, const Mix<float>&,
                              double);
template double Stepper::step(std::span<const Slice<double>>, const Rule&, const Mix<double>&,
                              double);

double fused_step(std::span<const Slice<float>> slices, const Rule& rule, const Mix<float>& mix,
                  const StepOptions& options) {
  return Stepper(options.threads).step(slices, rule, mix, options.gradient_scale);
}

double fused_step(std::span<const Slice<double>> slices, const Rule& rule, const Mix<double>& mix,
                  const StepOptions& options) {
  return Stepper(options.threads).step(slices, rule, mix, options.gradient_scale);
}

}  // namespace longgrain::train
