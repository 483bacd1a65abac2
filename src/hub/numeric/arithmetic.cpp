#include "hub/numeric/arithmetic.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "hub/numeric/kernels/kernels.hpp"
#include "train/rules.hpp"

namespace longgrain::hub {
namespace {

template <class T>
T* as(const Block& block) {
  return reinterpret_cast<T*>(block.data());
}

void require_bytes(const Block& block, std::size_t bytes, const char* what) {
  if (block.size() != bytes) reject(what, " has ", block.size(), " bytes, but must have ", bytes);
}

// Gives the pass its rule and its moments, and returns those that it will leave.
template <class T>
Moments prepare(train::Pass<T>& pass, const Moments& old, const train::Rule& rule, int workers) {
  const Index size = pass.count;
  const Index needed = count_moments(rule);
  Index kept = std::min<Index>(needed, old.arrays.size() / (size * sizeof(T)));
  Moments next{needed == 0 ? old.arrays : Block(needed * size * sizeof(T)), old.updates + 1};
  const bool adam = std::holds_alternative<train::Adam>(rule);
  if (adam && kept < 2) {  // Its bias correction starts with its moments.
    kept = 0;
    next.updates = 1;
  }
  // To SGD, step 1 only means that there is no momentum yet.
  train::set_rule(pass, rule, adam ? next.updates : 1 + kept, 1.0 / workers);

  const T* const before = as<T>(old.arrays);
  T* const after = as<T>(next.arrays);
  const auto nth = [size](auto* arrays, Index k, Index count) {
    return k < count ? arrays + (k * size) : nullptr;
  };
  pass.first = nth(after, 0, needed);
  pass.second = nth(after, 1, needed);
  pass.window_mean = nth(after, 2, needed);
  pass.before.first = nth(before, 0, kept);
  pass.before.second = nth(before, 1, kept);
  pass.before.window_mean = nth(before, 2, kept);
  std::fill(after + (kept * size), after + (needed * size), T{0});
  if (pass.update == train::Update::kWindowInside && kept > 0) {
    std::copy_n(before, 2 * size, after);  // Inside a window the pass stores neither moment.
  }
  return next;
}

// out = values + change. Owners and workers all go through here, and so agree.
template <class T>
void move_by(const KernelsOf<T>& kernels, const Block& values, const Block& change,
             const Block& out) {
  const auto size = static_cast<Index>(values.size() / sizeof(T));
  kernels.sum({size, as<T>(out), as<T>(values), {change.data()}, 1, true});
}

}  // namespace

int count_moments(const train::Rule& rule) {
  if (const auto* sgd = std::get_if<train::Sgd>(&rule)) return sgd->momentum == 0 ? 0 : 1;
  return std::get<train::Adam>(rule).window == 1 ? 2 : 3;
}

void check_rule(const train::Rule& rule) {
  if (std::holds_alternative<train::MixOnly>(rule)) {
    reject("a rule is MixOnly, but the hub needs Sgd or Adam");
  }
  train::check_rule(rule);
}

Arithmetic::Arithmetic(Precision precision, Wire wire, Isa isa)
    : precision_(precision), wire_(wire), isa_(isa) {}

template <class Work>
auto Arithmetic::with_kernels(const Work& work) const {
  const Kernels kernels = kernels_for(isa_);
  return precision_ == Precision::kFloat32 ? work(kernels.of_float) : work(kernels.of_double);
}

std::size_t Arithmetic::exact_bytes(std::int64_t size) const {
  return size * element_bytes(precision_);
}

std::size_t Arithmetic::wire_bytes(std::int64_t size) const {
  return is_exact() ? exact_bytes(size) : size * sizeof(train::Bfloat16);
}

std::int64_t Arithmetic::exact_size(const Block& exact) const {
  return static_cast<Index>(exact.size() / exact_bytes(1));
}

std::int64_t Arithmetic::wire_size(const Block& wire) const {
  return static_cast<Index>(wire.size() / wire_bytes(1));
}

Block Arithmetic::encode(const void* exact, std::int64_t size) const {
  if (size == 0) return {};
  Block wire(wire_bytes(size));
  if (is_exact()) {
    std::memcpy(wire.data(), exact, wire.size());
  } else {
    with_kernels([&]<class T>(const KernelsOf<T>& kernels) {
      kernels.round(size, static_cast<const T*>(exact), 1, as<std::uint16_t>(wire));
    });
  }
  return wire;
}

void Arithmetic::decode(const Block& wire, void* exact) const {
  if (wire.empty()) return;
  if (is_exact()) {
    std::memcpy(exact, wire.data(), wire.size());
  } else {
    with_kernels([&]<class T>(const KernelsOf<T>& kernels) {
      kernels.sum({wire_size(wire), static_cast<T*>(exact), nullptr, {wire.data()}, 1, true});
    });
  }
}

Block Arithmetic::to_wire(const Block& exact, int divisor) const {
  if (exact.empty() || (is_exact() && divisor == 1)) return exact;
  const Index size = exact_size(exact);
  Block wire(wire_bytes(size));
  with_kernels([&]<class T>(const KernelsOf<T>& kernels) {
    if (is_exact()) {
      kernels.divide(size, as<T>(exact), divisor, as<T>(wire));
    } else {
      kernels.round(size, as<T>(exact), divisor, as<std::uint16_t>(wire));
    }
  });
  return wire;
}

Block Arithmetic::accumulate(Block total, std::span<const Block> wires) const {
  const bool rounded = !is_exact();
  bool started = !total.empty();
  const Index size = started ? exact_size(total) : wire_size(wires.front());
  for (const Block& wire : wires) require_bytes(wire, wire_bytes(size), "a gradient");
  if (!started) total = Block(exact_bytes(size));
  with_kernels([&]<class T>(const KernelsOf<T>& kernels) {
    for (std::size_t at = 0; at < wires.size(); started = true) {
      Sum<T> sum{size, as<T>(total), started ? as<T>(total) : nullptr, {}, 0, rounded};
      while (at < wires.size() && sum.term_count < kMaxTerms) {
        sum.terms[sum.term_count++] = wires[at++].data();
      }
      kernels.sum(sum);
    }
  });
  return total;
}

Update Arithmetic::update(const Block& values, const Moments& moments, const Block& sum,
                          int workers, const train::Rule& rule) const {
  const Index size = exact_size(values);
  if (size == 0 || workers < 1) reject("an update needs values, and at least one worker");
  require_bytes(sum, values.size(), "the sum of the gradients");
  Update next{.values = Block(values.size())};
  next.result = is_exact() ? next.values : Block(wire_bytes(size));
  with_kernels([&]<class T>(const KernelsOf<T>& kernels) {
    train::Pass<T> pass{.count = size, .parameter = as<T>(next.values), .gradient = as<T>(sum)};
    pass.before.parameter = as<T>(values);
    next.moments = prepare(pass, moments, rule, workers);
    train::kernel_for<T>(isa_)(pass);
    if (is_exact()) return;
    kernels.round_change(size, as<T>(values), pass.parameter, as<std::uint16_t>(next.result));
    move_by(kernels, values, next.result, next.values);
  });
  return next;
}

Block Arithmetic::apply(const Block& values, const Block& result) const {
  if (is_exact()) return result;
  require_bytes(result, wire_bytes(exact_size(values)), "a result");
  Block next(values.size());
  with_kernels([&](const auto& kernels) { move_by(kernels, values, result, next); });
  return next;
}

}  // namespace longgrain::hub
