#include "spmm/relayout.hpp"

#include <array>
#include <map>
#include <utility>

#include "spmm/messages.hpp"

namespace longgrain::spmm {
namespace {

// Receives under way at once: enough to hide latency, while their memory stays a few pieces.
constexpr Index kSlots = 4;
constexpr int kTag = 1;

template <class Visit>
void for_each_overlap(const std::vector<Rectangle>& had, const std::vector<Rectangle>& wanted,
                      const Visit& visit) {
  for (const Rectangle& one : had) {
    for (const Rectangle& other : wanted) {
      if (one.within(other).size() > 0) visit(one.within(other));
    }
  }
}

}  // namespace

template <class T>
void Relayout<T>::prepare(const comm::Communicator& communicator, const Holdings& have,
                          Source<T> source, const Holdings& want, Target<T> target, bool sum,
                          Reservation& reserve) {
  source_ = source;
  target_ = target;
  sum_ = sum;
  const std::vector<Rectangle> had = have(communicator.rank());
  wanted_ = want(communicator.rank());
  kept_.clear();
  outgoing_.clear();
  incoming_.clear();
  for_each_overlap(had, wanted_, [&](Rectangle piece) { kept_.push_back(piece); });
  for_each_peer(communicator, [&](int to, int from) {
    for_each_overlap(had, want(to), [&](Rectangle piece) { outgoing_.push_back({to, piece}); });
    for_each_overlap(have(from), wanted_,
                     [&](Rectangle piece) { incoming_.push_back({from, piece}); });
  });
  plan_packing(reserve);
}

template <class T>
void Relayout<T>::plan_packing(Reservation& reserve) {
  std::map<std::array<Index, 4>, Index> places;
  Index size = 0;
  for (Message& message : outgoing_) {
    if (has_no_gaps(source_.part(message.piece))) continue;
    const auto [rows, columns] = message.piece;
    const auto [place, is_new] =
        places.try_emplace({rows.begin, rows.end, columns.begin, columns.end}, size);
    message.packed_at = place->second;
    message.packs = is_new;
    if (is_new) size += message.piece.size();
  }
  reserve(packed_, size);

  slot_size_ = 0;
  for (const Message& message : incoming_) {
    if (!arrives_in_place(message.piece)) slot_size_ = std::max(slot_size_, message.piece.size());
  }
  reserve(slots_, std::min(kSlots, std::ssize(incoming_)), slot_size_);
}

template <class T>
bool Relayout<T>::arrives_in_place(const Rectangle& piece) const {
  return !sum_ && (piece.rows.size() == 1 || piece.columns.size() == target_.frame.columns.size());
}

template <class T>
void Relayout<T>::run(comm::Communicator& communicator) {
  Requests sends;
  for (const Message& message : std::exchange(outgoing_, {})) {
    const MatrixView<T> piece = source_.part(message.piece);
    const T* first = piece.data;
    if (message.packed_at >= 0) {
      T* const packed = packed_.data() + message.packed_at;
      if (message.packs) copy_block(piece, {packed, piece.columns});
      first = packed;
    }
    sends.add(communicator.send(std::span(first, message.piece.size()), message.peer, kTag));
  }
  for (const Rectangle& part : std::exchange(wanted_, {})) {
    if (sum_) set_to_zero(target_.part(part), part.rows.size(), part.columns.size());
  }
  for (const Rectangle& piece : std::exchange(kept_, {})) {
    const MatrixView<T> from = source_.part(piece);
    if (from.data != target_.part(piece).data) copy_block(from, target_.part(piece, sum_));
  }
  receive_all(communicator);
  sends.wait();
}

template <class T>
void Relayout<T>::receive_all(comm::Communicator& communicator) {
  const std::vector<Message> messages = std::exchange(incoming_, {});
  std::array<comm::Request, kSlots> requests;
  const auto slot = [&](Index number) { return slots_.data() + (number % kSlots * slot_size_); };
  for (Index next = 0; next < std::ssize(messages) + kSlots; ++next) {
    if (const Index oldest = next - kSlots; oldest >= 0) {
      requests[oldest % kSlots].wait();
      const Rectangle piece = messages[oldest].piece;
      if (!arrives_in_place(piece)) {
        copy_block(row_major<T>(slot(oldest), piece.rows.size(), piece.columns.size()),
                   target_.part(piece, sum_));
      }
    }
    if (next < std::ssize(messages)) {
      const Rectangle piece = messages[next].piece;
      T* const first = arrives_in_place(piece) ? target_.part(piece).data : slot(next);
      requests[next % kSlots] =
          communicator.receive(std::span(first, piece.size()), messages[next].peer, kTag);
    }
  }
}

template class Relayout<float>;
template class Relayout<double>;

}  // namespace longgrain::spmm
