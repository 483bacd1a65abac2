#include "ot/grid/separable_transform.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace longgrain::ot {
namespace {

// The least so far of distance - potential, over the axes that are done, and the cell that has it.
struct Best {
  double value = kInfinity;
  Node cell = kNoPartner;
};

// A line of an array of those, and the positions along it.
template <class Entry>
struct Line {
  std::span<const double> positions;
  Entry* first;
  Index stride;

  [[nodiscard]] Index size() const { return std::ssize(positions); }
  [[nodiscard]] Entry& operator[](Index at) const { return first[at * stride]; }
};

// A parabola of the lower envelope. It is lowest from where 2 (x - position) reaches `takes_over`.
struct Piece {
  Best best;
  double position;
  double takes_over;
};

// The lower envelope of the parabolas (x - y)^2 + value (Felzenszwalb and Huttenlocher, 2012). Only
// differences of positions enter, so a line far from the origin loses no digits.
void transform_squared(Line<const Best> in, Line<Best> out, std::vector<Piece>& envelope) {
  envelope.clear();
  for (Index at = 0; at < in.size(); ++at) {
    Piece next{in[at], in.positions[at], -kInfinity};
    for (; !envelope.empty() && next.best.value < kInfinity; envelope.pop_back()) {
      const Piece& last = envelope.back();
      const double apart = next.position - last.position;
      const double slope = (next.best.value - last.best.value) / apart;  // NaN for a twin.
      if (slope + apart <= last.takes_over) continue;
      next.takes_over = std::isnan(slope) ? kInfinity : slope - apart;
      break;
    }
    if (next.best.value < kInfinity && next.takes_over < kInfinity) envelope.push_back(next);
  }
  if (envelope.empty()) envelope.push_back({{}, 0, -kInfinity});
  envelope.push_back({{}, 0, kInfinity});
  const Piece* piece = envelope.data();
  for (Index at = 0; at < out.size(); ++at) {
    const double x = out.positions[at];
    while (2 * (x - piece[1].position) > piece[1].takes_over) ++piece;
    const double step = x - piece->position;
    out[at] = {piece->best.value + (step * step), piece->best.cell};
  }
}

// The best of the cones |x - y| + value that lie behind each x, going one way along the line. Of
// cones that tie, which is common, the nearest wins.
template <int Direction>
void sweep_cones(Line<const Best> in, Line<Best> out) {
  Best best;
  double position = 0;
  const auto place = [](Index step, Index size) { return Direction > 0 ? step : size - 1 - step; };
  for (Index step = 0, passed = 0; step < out.size(); ++step) {
    const Index at = place(step, out.size());
    for (; passed < in.size(); ++passed) {
      const Index next = place(passed, in.size());
      if (Direction * (in.positions[next] - out.positions[at]) > 0) break;
      if (in[next].value > best.value + std::abs(in.positions[next] - position)) continue;
      best = in[next];
      position = in.positions[next];
    }
    const double value = best.value + std::abs(out.positions[at] - position);
    if (value < out[at].value) out[at] = {value, best.cell};
  }
}

}  // namespace

std::vector<Node> best_partners(const Lattice& from, const Lattice& to,
                                std::span<const double> potentials, Norm norm) {
  std::vector<Best> done(to.size());
  for (Node cell = 0; cell < std::ssize(done); ++cell) {
    if (potentials[cell] != kAbsent) done[cell] = {-potentials[cell], cell};
  }
  // Axes that shrink the array go first, so that it never outgrows both lattices.
  std::vector<Index> order(to.dimensions());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partition(order, [&](Index axis) { return from.length(axis) < to.length(axis); });
  std::vector<Index> shape(to.dimensions());
  for (const Index axis : order) shape[axis] = to.length(axis);

  std::vector<Best> next;
  std::vector<Piece> envelope;
  for (const Index axis : order) {
    const Index inner =
        std::reduce(shape.begin() + axis + 1, shape.end(), Index{1}, std::multiplies{});
    const Index outer = std::ssize(done) / (shape[axis] * inner);
    shape[axis] = from.length(axis);
    next.assign(outer * shape[axis] * inner, {});
    for (Index slab = 0; slab < outer; ++slab) {
      for (Index lane = 0; lane < inner; ++lane) {
        const Line<const Best> in{to.axes[axis], &done[(slab * to.length(axis) * inner) + lane],
                                  inner};
        const Line<Best> out{from.axes[axis], &next[(slab * shape[axis] * inner) + lane], inner};
        if (norm == Norm::kSquared) {
          transform_squared(in, out, envelope);
        } else {
          sweep_cones<1>(in, out);
          sweep_cones<-1>(in, out);
        }
      }
    }
    done.swap(next);
  }
  std::vector<Node> partners(done.size());
  std::ranges::transform(done, partners.begin(), &Best::cell);
  return partners;
}

}  // namespace longgrain::ot
