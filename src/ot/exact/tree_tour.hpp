#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ot/types.hpp"

namespace longgrain::ot {

// The potentials of a tree whose subtrees move. A pivot changes those of a whole subtree, which
// can be a good part of all the nodes. This does that in about the square root of their number.
//
// A walk around the tree passes each arc twice, and a subtree is the stretch between the two. The
// walk lies in an array, cut into pieces that are chained in a ring, and each piece has an offset
// for the potentials of its nodes. Moving a subtree cuts and chains a few pieces. When there are
// too many, the array is rewritten in order.
class TreeTour {
 public:
  struct Limb {
    Node node;
    Node parent;
    Node size;  // Of its subtree.
  };

  // Every node but the root, each after its parent. The root is the highest node.
  explicit TreeTour(std::span<const Limb> limbs);

  // They may wrap around; their differences do not.
  [[nodiscard]] std::uint64_t potential(Node node) const {
    return own_[node] + offset_[piece_of_[node]];
  }
  void set_potential(Node node, std::uint64_t value) {
    own_[node] = value - offset_[piece_of_[node]];
  }

  // Takes off the subtree of stem.back(), and hangs it from `outside` by stem.front(). Each node of
  // the stem is a child of the next. The subtree's potentials rise by `change` against the rest's.
  void move(std::span<const Node> stem, Node outside, Ticks change, bool is_larger_side);

 private:
  using Place = std::uint32_t;  // Enough for three places for each of kMaxNodes.
  using PieceId = std::uint32_t;

  struct Passes {  // Of the arc above a node.
    Place down = 0;
    Place up = 0;
  };

  struct Piece {
    Place begin;
    Place end;
    PieceId previous;
    PieceId next;
  };

  struct Stop {
    Node node;  // At the pass of an arc, one more than the root.
    PieceId piece;
  };

  void cut_evenly();
  void rewrite();
  PieceId add_piece(Place begin, Place end, std::uint64_t offset);
  void cut_before(Place place);
  PieceId isolate(Place place);
  void chain(PieceId first, PieceId second) {
    pieces_[first].next = second;
    pieces_[second].previous = first;
  }

  std::vector<Stop> stops_;
  std::vector<Place> place_of_;
  std::vector<Passes> above_;
  std::vector<PieceId> piece_of_;
  std::vector<std::uint64_t> own_;

  std::vector<Piece> pieces_;
  std::vector<std::uint64_t> offset_;
  Index steps_since_rewrite_ = 0;
};

}  // namespace longgrain::ot
