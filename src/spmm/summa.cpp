// SUMMA within one layer. In each round a tile of A is broadcast along every row of the square, and
// a block of B down every column. The next round's are under way during a local product.
#include <array>
#include <bit>

#include "spmm/rounds.hpp"

namespace longgrain::spmm {
namespace {

// The ranks first + stride x (0 to size - 1), of which this one is number `self`.
struct Line {
  int first;
  int stride;
  int size;
  int self;

  [[nodiscard]] int rank(int number) const { return first + (stride * (number % size)); }
};

// A binomial tree that does not block: a rank passes the bytes on once it notices that it has them.
class Broadcast {
 public:
  Broadcast() = default;
  Broadcast(comm::Communicator& communicator, Line line, int root, std::span<std::byte> bytes)
      : communicator_(&communicator),
        line_(line),
        place_(static_cast<unsigned>(line.self - root + line.size) % line.size),
        bytes_(bytes),
        passed_on_(false) {
    if (place_ > 0)
      arrival_ = communicator.receive(bytes, line.rank(line.self + line.size - reach()));
    test();
  }

  void test() {
    if (!passed_on_ && arrival_.test()) pass_on();
    sends_.test();
  }

  void await_arrival() {
    arrival_.wait();
    if (!passed_on_) pass_on();
  }

  void await_sends() { sends_.wait(); }

 private:
  [[nodiscard]] int reach() const {
    return static_cast<int>(place_ == 0 ? std::bit_ceil<unsigned>(line_.size) : place_ & -place_);
  }

  void pass_on() {
    passed_on_ = true;
    for (int distance = reach() / 2; distance > 0; distance /= 2) {
      if (static_cast<int>(place_) + distance < line_.size) {
        sends_.add(communicator_->send(bytes_, line_.rank(line_.self + distance)));
      }
    }
  }

  comm::Communicator* communicator_ = nullptr;
  Line line_{};
  unsigned place_ = 0;
  std::span<std::byte> bytes_;
  bool passed_on_ = true;
  comm::Request arrival_;
  Requests sends_;
};

template <class T>
class Summa final : public Rounds<T> {
 public:
  Summa(comm::Communicator& communicator, const Schedule& schedule, Tile<T> tile)
      : communicator_(&communicator),
        schedule_(&schedule),
        seat_(schedule.grid(), communicator.rank()),
        row_{communicator.rank() - seat_.column, 1, side(), seat_.column},
        column_{communicator.rank() - (seat_.row * side()), side(), side(), seat_.row},
        tile_(std::move(tile)),
        shapes_(communicator.all_gather(tile_.shape())) {}

  void prepare(const Job<T>& job, Reservation& reserve) override {
    for (int round = 0; round < schedule_->grid().rounds; ++round) {
      if (root(round) != seat_.column) reserve(tiles_[round % 2], shape(round).bytes(sizeof(T)));
      if (root(round) != seat_.row) reserve(blocks_[round % 2], depth(round), job.b.values.columns);
    }
  }

  void run(Job<T>& job) override {
    std::array<Broadcast, 2> next = begin(job, 0);
    for (int round = 0; round < schedule_->grid().rounds; ++round) {
      std::array<Broadcast, 2> current = std::exchange(next, {});
      for (Broadcast& broadcast : current) broadcast.await_arrival();
      if (round + 1 < schedule_->grid().rounds) next = begin(job, round + 1);
      job.multiply(tile(round), block(job, round), {job.c.data, job.c.stride, round > 0}, [&] {
        for (Broadcast& broadcast : current) broadcast.test();
        for (Broadcast& broadcast : next) broadcast.test();
      });
      for (Broadcast& broadcast : current) broadcast.await_sends();
    }
  }

 private:
  [[nodiscard]] int side() const { return schedule_->grid().side; }
  [[nodiscard]] int piece(int round) const {
    return (seat_.layer * schedule_->grid().rounds) + round;
  }
  [[nodiscard]] int root(int round) const { return piece(round) % side(); }
  [[nodiscard]] Index depth(int round) const { return schedule_->depth()[piece(round)].size(); }
  [[nodiscard]] const TileShape& shape(int round) const { return shapes_[row_.rank(root(round))]; }

  [[nodiscard]] TileView<T> tile(int round) const {
    if (root(round) == seat_.column) return tile_.view();
    return {shape(round), tiles_[round % 2].data()};
  }

  [[nodiscard]] MatrixView<T> block(const Job<T>& job, int round) const {
    if (root(round) == seat_.row) return job.b.values;
    return row_major<T>(blocks_[round % 2].data(), depth(round), job.b.values.columns);
  }

  std::array<Broadcast, 2> begin(const Job<T>& job, int round) {
    const MatrixView<T> b = block(job, round);
    const std::span values(const_cast<T*>(b.data), b.rows * b.columns);  // The root only reads.
    return {
        Broadcast(*communicator_, row_, root(round), std::as_writable_bytes(tile(round).bytes())),
        Broadcast(*communicator_, column_, root(round), std::as_writable_bytes(values))};
  }

  comm::Communicator* communicator_;
  const Schedule* schedule_;
  SummaSeat seat_;
  Line row_;
  Line column_;
  Tile<T> tile_;
  std::vector<TileShape> shapes_;
  std::array<Bytes, 2> tiles_;
  std::array<Scratch<T>, 2> blocks_;
};

}  // namespace

template <class T>
std::unique_ptr<Rounds<T>> make_summa(comm::Communicator& communicator, const Schedule& schedule,
                                      Tile<T> tile) {
  return std::make_unique<Summa<T>>(communicator, schedule, std::move(tile));
}

template std::unique_ptr<Rounds<float>> make_summa(comm::Communicator&, const Schedule&,
                                                   Tile<float>);
template std::unique_ptr<Rounds<double>> make_summa(comm::Communicator&, const Schedule&,
                                                    Tile<double>);

}  // namespace longgrain::spmm
