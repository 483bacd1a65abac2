// One pass over memory that mixes parameters with the peers', takes an optimizer's step from the
// mixed values, and writes the copy that is sent next.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>

namespace longgrain::train {

/// The upper half of a float.
struct Bfloat16 {
  std::uint16_t bits = 0;
};

/// The rule that takes no optimizer's step.
struct MixOnly {};

/// Stochastic gradient descent, as torch.optim.SGD. With momentum, `Slice::first` is its buffer,
/// and step 1 only writes it.
struct Sgd {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  bool maximize = false;
};

/// Adam, as torch.optim.AdamW, or as Adam if the decay is not `decoupled`. A `window` above 1 makes
/// it AccumAdam, whose stored moments advance once in that many steps, from their mean gradient.
struct Adam {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0;
  bool decoupled = true;
  bool maximize = false;
  std::int64_t window = 1;
};

/// An optimizer, with its settings for one step.
using Rule = std::variant<MixOnly, Sgd, Adam>;

/// A parameter or a piece of one, with its optimizer state. Slices must not overlap.
template <class T>
struct Slice {
  std::int64_t size = 0;
  std::int64_t offset = 0;  ///< Where it lies in the buffers of `Mix`, in elements.
  T* parameter = nullptr;
  const T* gradient = nullptr;  ///< With none, the slice is only mixed.
  T* first = nullptr;           ///< SGD's momentum, or Adam's first moment.
  T* second = nullptr;          ///< Adam's second moment.
  T* window_mean = nullptr;     ///< AccumAdam's gradients so far in this window, over its length.
  std::int64_t step = 1;        ///< The number of this update of this parameter, from 1.
};

/// A flat copy of the parameters, exact or rounded.
template <class T>
using Incoming = std::variant<const T*, const Bfloat16*>;

/// Where the next such copy is written.
template <class T>
using Outgoing = std::variant<T*, Bfloat16*>;

/// A copy that was received, with its weight in the mix.
template <class T>
struct Peer {
  Incoming<T> values;
  double weight = 0;
  double scale = 1;  ///< For the sum over a group of g: weight 1 and scale 1 / g.
};

/// The copies that a step mixes in, and where it writes its own.
///
/// x += sum_j weight_j (scale_j values_j - sent). Since only differences of the copies that
/// travelled are added, rounding those copies neither rounds x nor moves the workers' mean.
template <class T>
struct Mix {
  std::span<const Peer<T>> peers;
  Incoming<T> sent;      ///< The copy that the peers got. Null means x, and needs exact peers.
  Outgoing<T> outgoing;  ///< If not null, gets the new x. It may be `sent`, or a peer's buffer.
};

/// The options of `fused_step`.
struct StepOptions {
  double gradient_scale = 1;  ///< Gradients are divided by this as they are read.
  std::optional<int> threads;
};

/// Mixes, updates and copies out the slices, in one pass. Returns the squared distance that the mix
/// moved the parameters. No result depends on the number of threads. Bad arguments throw
/// std::invalid_argument before anything is written.
double fused_step(std::span<const Slice<float>> slices, const Rule& rule,
                  const Mix<float>& mix = {}, const StepOptions& options = {});
double fused_step(std::span<const Slice<double>> slices, const Rule& rule,
                  const Mix<double>& mix = {}, const StepOptions& options = {});

}  // namespace longgrain::train
