// The ring, ColA, ColABC and InnerABC. B and C stay, and the tiles of A pass around each layer's
// ring of teams: one shift fewer than there are rounds, each under way during a local product.
#include <array>

#include "spmm/rounds.hpp"

namespace longgrain::spmm {
namespace {

template <class T>
class Shifts final : public Rounds<T> {
 public:
  Shifts(comm::Communicator& communicator, const Schedule& schedule, Tile<T> tile)
      : communicator_(&communicator),
        schedule_(&schedule),
        tile_(std::move(tile)),
        shapes_(communicator.all_gather(tile_.shape())) {}

  void prepare(const Job<T>& /*job*/, Reservation& reserve) override {
    std::array<Index, 2> most{};
    for (int round = 1; round < schedule_->grid().rounds; ++round) {
      most[round % 2] = std::max(most[round % 2], shapes_[origin(round)].bytes(sizeof(T)));
    }
    for (const int turn : {0, 1}) reserve(visitors_[turn], most[turn]);
  }

  void run(Job<T>& job) override {
    const Grid& grid = schedule_->grid();
    for (int round = 0; round < grid.rounds; ++round) {
      const TileView<T> tile = held(round);
      Requests shift;
      if (round + 1 < grid.rounds) {
        shift.add(communicator_->receive(held(round + 1).bytes(), origin(1)));
        shift.add(communicator_->send(tile.bytes(), origin(-1)));
      }
      const auto [rows, depth] = schedule_->tile(origin(round));
      if (const Index width = job.b.values.columns; width > 0) {
        job.multiply(tile, part_of(job.b.values, depth, {0, width}),
                     {job.c.data + (rows.begin * job.c.stride), job.c.stride,
                      grid.depth_pieces > 1 && round > 0},
                     [&] { shift.test(); });
      }
      shift.wait();
    }
  }

 private:
  [[nodiscard]] int origin(int round) const {
    return schedule_->along_ring(communicator_->rank(), round);
  }

  // The rank's own tile is never overwritten, so the next product needs no shift to bring it back.
  [[nodiscard]] TileView<T> held(int round) const {
    return round == 0 ? tile_.view()
                      : TileView<T>{shapes_[origin(round)], visitors_[round % 2].data()};
  }

  comm::Communicator* communicator_;
  const Schedule* schedule_;
  Tile<T> tile_;
  std::vector<TileShape> shapes_;
  std::array<Bytes, 2> visitors_;
};

}  // namespace

template <class T>
std::unique_ptr<Rounds<T>> make_shifts(comm::Communicator& communicator, const Schedule& schedule,
                                       Tile<T> tile) {
  return std::make_unique<Shifts<T>>(communicator, schedule, std::move(tile));
}

template std::unique_ptr<Rounds<float>> make_shifts(comm::Communicator&, const Schedule&,
                                                    Tile<float>);
template std::unique_ptr<Rounds<double>> make_shifts(comm::Communicator&, const Schedule&,
                                                     Tile<double>);

}  // namespace longgrain::spmm
