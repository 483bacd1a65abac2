#include "ot/exact/tree_tour.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace longgrain::ot {

TreeTour::TreeTour(std::span<const Limb> limbs)
    : stops_((3 * limbs.size()) + 1, {static_cast<Node>(limbs.size() + 1), 0}),
      place_of_(limbs.size() + 1),
      above_(limbs.size()),
      piece_of_(limbs.size() + 2),
      own_(limbs.size() + 1) {
  stops_[0].node = static_cast<Node>(limbs.size());
  std::vector<Place> free_below(own_.size(), 1);
  for (const auto& [node, parent, size] : limbs) {
    const Place down = free_below[parent];
    free_below[parent] += 3 * static_cast<Place>(size);
    above_[node] = {down, free_below[parent] - 1};
    place_of_[node] = down + 1;
    stops_[down + 1].node = node;
    free_below[node] = down + 2;
  }
  cut_evenly();
}

void TreeTour::cut_evenly() {
  const auto places = static_cast<Place>(stops_.size());
  const auto length = static_cast<Place>(1 + (std::sqrt(places) / 2));
  pieces_.clear();
  offset_.clear();
  for (Place begin = 0; begin < places; begin += length) {
    add_piece(begin, std::min(begin + length, places), 0);
  }
  const auto count = static_cast<PieceId>(pieces_.size());
  for (PieceId piece = 0; piece < count; ++piece) chain(piece, piece + 1 == count ? 0 : piece + 1);
  steps_since_rewrite_ = 0;
}

void TreeTour::rewrite() {
  for (Node node = 0; node < std::ssize(own_); ++node) own_[node] = potential(node);
  const std::vector<Stop> old = stops_;
  Place count = 0;
  for (PieceId piece = 0; count < stops_.size(); piece = pieces_[piece].next) {
    for (Place place = pieces_[piece].begin; place < pieces_[piece].end; ++place) {
      stops_[count].node = old[place].node;
      stops_[place].piece = count++;  // For now, where the stop has gone.
    }
  }
  for (Place& place : place_of_) place = stops_[place].piece;
  for (Passes& passes : above_) passes = {stops_[passes.down].piece, stops_[passes.up].piece};
  cut_evenly();
}

inline TreeTour::PieceId TreeTour::add_piece(Place begin, Place end, std::uint64_t offset) {
  const auto id = static_cast<PieceId>(pieces_.size());
  pieces_.push_back({begin, end, id, id});
  offset_.push_back(offset);
  for (Stop& stop : std::span(stops_).subspan(begin, end - begin)) {
    piece_of_[stop.node] = stop.piece = id;
  }
  return id;
}

// The shorter part is the one that gets a new number.
inline void TreeTour::cut_before(Place place) {
  if (place == stops_.size()) return;
  const PieceId old = stops_[place].piece;
  const auto [begin, end, previous, next] = pieces_[old];
  if (place == begin) return;
  if (place - begin < end - place) {
    const PieceId front = add_piece(begin, place, offset_[old]);
    pieces_[old].begin = place;
    chain(previous, front);
    chain(front, old);
  } else {
    const PieceId back = add_piece(place, end, offset_[old]);
    pieces_[old].end = place;
    chain(back, next);
    chain(old, back);
  }
}

TreeTour::PieceId TreeTour::isolate(Place place) {
  cut_before(place);
  cut_before(place + 1);
  return stops_[place].piece;
}

void TreeTour::move(std::span<const Node> stem, Node outside, Ticks change, bool is_larger_side) {
  const Passes leaving = above_[stem.back()];
  cut_before(place_of_[stem.front()] + 1);
  cut_before(place_of_[outside] + 1);
  const PieceId down = isolate(leaving.down);
  const PieceId up = isolate(leaving.up);
  const PieceId inner = piece_of_[stem.front()];
  const PieceId outer = piece_of_[outside];
  chain(pieces_[down].previous, pieces_[up].next);
  chain(pieces_[up].previous, pieces_[down].next);

  // The walk is a chain of dependent loads. Going both ways keeps two of them in flight.
  const std::uint64_t shift = is_larger_side ? -change : change;
  PieceId front = is_larger_side ? outer : inner;
  for (PieceId back = pieces_[front].previous;; ++steps_since_rewrite_) {
    offset_[front] += shift;
    if (front == back) break;
    offset_[back] += shift;
    front = pieces_[front].next;
    if (front == back) break;
    back = pieces_[back].previous;
  }

  // The passes of the arc that left become those of the one that enters.
  chain(up, pieces_[outer].next);
  chain(outer, down);
  chain(down, pieces_[inner].next);
  chain(inner, up);
  Passes carried{leaving.up, leaving.down};
  for (const Node node : stem) carried = std::exchange(above_[node], {carried.up, carried.down});

  constexpr Index kStepsWorthARewrite = 12;  // For each node.
  if (steps_since_rewrite_ > kStepsWorthARewrite * std::ssize(own_)) rewrite();
}

}  // namespace longgrain::ot
