// Moves a dense matrix from one layout to another. This one step replicates B, sums and gathers C,
// and turns shards of rows into the blocks of any algorithm, and back.
#pragma once

#include <functional>
#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "spmm/memory.hpp"
#include "spmm/schedule.hpp"

namespace longgrain::spmm {

// The parts of a matrix that each rank has, or is to have.
using Holdings = std::function<std::vector<Rectangle>(int rank)>;

// A rank's memory, and the rectangle of the whole matrix that it stands for.
template <class T>
struct Source {
  MatrixView<T> values;
  Rectangle frame;

  [[nodiscard]] MatrixView<T> part(const Rectangle& piece) const {
    return part_of(values, counted_from(frame.rows.begin, piece.rows),
                   counted_from(frame.columns.begin, piece.columns));
  }
};

template <class T>
struct Target {
  T* data = nullptr;  // Row-major with no gaps.
  Rectangle frame;

  [[nodiscard]] Output<T> part(const Rectangle& piece, bool add = false) const {
    const Index stride = frame.columns.size();
    const Index offset = ((piece.rows.begin - frame.rows.begin) * stride) + piece.columns.begin -
                         frame.columns.begin;
    return {piece.size() > 0 ? data + offset : data, stride, add};
  }
  [[nodiscard]] Source<T> as_source() const {
    return {row_major<T>(data, frame.rows.size(), frame.columns.size()), frame};
  }
};

template <class T>
class Relayout {
 public:
  // Lists the messages and reserves their memory, without communicating. With `sum`, what several
  // ranks have of one place is added, in a fixed order. The source may lie within the target.
  void prepare(const comm::Communicator& communicator, const Holdings& have, Source<T> source,
               const Holdings& want, Target<T> target, bool sum, Reservation& reserve);

  // Each overlap of one rank's parts with another's is one message. This runs a preparation once.
  void run(comm::Communicator& communicator);

 private:
  struct Message {
    int peer;
    Rectangle piece;
    Index packed_at = -1;  // If it is negative, the piece travels as it lies.
    bool packs = false;    // A piece for several ranks is packed once.
  };

  void plan_packing(Reservation& reserve);
  [[nodiscard]] bool arrives_in_place(const Rectangle& piece) const;
  void receive_all(comm::Communicator& communicator);

  Source<T> source_;
  Target<T> target_;
  bool sum_ = false;
  std::vector<Rectangle> wanted_;
  std::vector<Rectangle> kept_;
  std::vector<Message> outgoing_;
  std::vector<Message> incoming_;
  Scratch<T> packed_;
  Scratch<T> slots_;
  Index slot_size_ = 0;
};

}  // namespace longgrain::spmm
