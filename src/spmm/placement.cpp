#include "spmm/placement.hpp"

#include <map>

#include "comm/together.hpp"
#include "spmm/messages.hpp"

namespace longgrain::spmm {
namespace {

// Each rank cuts its shard along the tiles' edges, and sends a piece to every copy of its tile.
template <class T>
class Gathering {
 public:
  Gathering(comm::Communicator& communicator, const Cuts& shards, const Schedule& schedule)
      : communicator_(&communicator),
        shards_(&shards),
        schedule_(&schedule),
        self_(communicator.rank()),
        shapes_(communicator.size()),
        received_(communicator.size()) {}

  void cut(const Operand<T>& shard, Reservation& reserve, Pulse& pulse) {
    const Range own = (*shards_)[self_];
    for (Index piece = 0; piece < schedule_->rows().pieces(); ++piece) {
      const Range rows = counted_from(own.begin, overlap(own, schedule_->rows()[piece]));
      if (rows.size() > 0)
        cut_[piece] = cut_tiles(shard, rows, schedule_->tile_columns(), reserve, pulse);
    }
  }

  void swap_shapes() {
    swap([&](int to) { return std::span(&piece_for(to).shape(), 1); },
         [&](int from) { return std::span(&shapes_[from], 1); });
  }

  void make_room(Reservation& reserve) {
    for (int from = 0; from < communicator_->size(); ++from) {
      received_[from] = Tile<T>(shapes_[from], reserve);
    }
  }

  void swap_pieces() {
    swap([&](int to) { return piece_for(to).view().bytes(); },
         [&](int from) { return received_[from].view().bytes(); });
  }

  Tile<T> stack(Reservation& reserve, Pulse& pulse) {
    if (supplies(self_, self_)) received_[self_] = std::move(piece_for(self_));
    cut_.clear();
    std::vector<TileView<T>> pieces;
    int last = 0;
    for (int from = 0; from < communicator_->size(); ++from) {
      if (!supplies(from, self_)) continue;
      pieces.push_back(received_[from].view());
      last = from;
    }
    return pieces.size() == 1 ? std::move(received_[last]) : stack_tiles<T>(pieces, reserve, pulse);
  }

 private:
  [[nodiscard]] bool supplies(int from, int to) const {
    return overlap((*shards_)[from], schedule_->tile(to).rows).size() > 0;
  }

  Tile<T>& piece_for(int to) {
    const TilePlace place = schedule_->tile_place(to).value_or(TilePlace{});
    return cut_.at(place.row_piece)[place.depth_piece];
  }

  template <class Outgoing, class Incoming>
  void swap(const Outgoing& outgoing, const Incoming& incoming) {
    Requests requests;
    for_each_peer(*communicator_, [&](int to, int from) {
      if (supplies(from, self_)) requests.add(communicator_->receive(incoming(from), from));
      if (supplies(self_, to)) requests.add(communicator_->send(outgoing(to), to));
    });
    requests.wait();
  }

  comm::Communicator* communicator_;
  const Cuts* shards_;
  const Schedule* schedule_;
  int self_;
  std::map<Index, std::vector<Tile<T>>> cut_;  // By the piece of the rows, and then of the depth.
  std::vector<TileShape> shapes_;
  std::vector<Tile<T>> received_;
};

}  // namespace

template <class T>
Tile<T> place_tile(comm::Communicator& communicator, const Operand<T>& a, const Survey& survey,
                   const Schedule& schedule, Reservation reserve, Pulse& pulse,
                   comm::Traffic& traffic) {
  Tile<T> tile;
  if (!survey.sharded) {
    const auto [rows, columns] = schedule.tile(communicator.rank());
    const Cuts edges({columns.begin, columns.end});
    comm::together(communicator, [&, own = rows] {
      if (own.size() > 0) tile = std::move(cut_tiles(a, own, edges, reserve, pulse)[0]);
    });
    return tile;
  }
  // Each step has a reservation of its own, since it fills what it takes.
  const auto step = [&](const auto& work) {
    comm::together(communicator, [&] {
      Reservation fresh = reserve;
      work(fresh);
    });
  };
  Gathering<T> gathering(communicator, survey.shards, schedule);
  step([&](Reservation& fresh) { gathering.cut(a, fresh, pulse); });
  gathering.swap_shapes();
  step([&](Reservation& fresh) { gathering.make_room(fresh); });
  traffic = phase_of(communicator, [&] { gathering.swap_pieces(); }).traffic;
  step([&](Reservation& fresh) { tile = gathering.stack(fresh, pulse); });
  return tile;
}

template Tile<float> place_tile(comm::Communicator&, const Operand<float>&, const Survey&,
                                const Schedule&, Reservation, Pulse&, comm::Traffic&);
template Tile<double> place_tile(comm::Communicator&, const Operand<double>&, const Survey&,
                                 const Schedule&, Reservation, Pulse&, comm::Traffic&);

}  // namespace longgrain::spmm
