// A stays still. Each rank is sent the rows of B that its entries read, and until they come it
// multiplies the entries that read its own.
#include "comm/together.hpp"
#include "spmm/rounds.hpp"

namespace longgrain::spmm {
namespace {

template <class T>
class Stationary final : public Rounds<T> {
 public:
  Stationary(comm::Communicator& communicator, const Cuts& owners, Tile<T> tile,
             Reservation reserve, Pulse& pulse)
      : communicator_(&communicator), own_(owners[communicator.rank()]) {
    comm::together(communicator,
                   [&] { split_ = split_tile(std::move(tile), own_, reserve, pulse); });
    std::vector<Index> counts(communicator.size());
    for (const Index row : split_.remote_columns) ++counts[owners.piece_of(row)];
    needed_ = Cuts::of_sizes(counts);

    std::vector<Index> asked(communicator.size());
    Requests requests;
    for_each_peer(communicator, [&](int to, int from) {
      requests.add(communicator.receive(std::span(&asked[from], 1), from));
      requests.add(communicator.send(std::span(&counts[to], 1), to));
    });
    requests.wait();
    asked_ = Cuts::of_sizes(asked);
    comm::together(communicator, [&] { reserve(asked_rows_, asked_.total()); });
    for_each_peer(communicator, [&](int to, int from) {
      if (asked[from] > 0)
        requests.add(communicator.receive(piece(asked_rows_.data(), asked_[from], 1), from));
      if (counts[to] > 0)
        requests.add(communicator.send(piece(split_.remote_columns.data(), needed_[to], 1), to));
    });
    requests.wait();
  }

  void prepare(const Job<T>& job, Reservation& reserve) override {
    reserve(remote_, needed_.total(), job.b.values.columns);
    Index packed = 0;
    for (int to = 0; to < communicator_->size() && !job.whole_b; ++to) {
      if (asked_[to].size() < own_.size()) packed += asked_[to].size();
    }
    reserve(packed_, packed, job.b.values.columns);
  }

  void run(Job<T>& job) override {
    const Index width = job.b.values.columns;
    if (width == 0) return;
    Requests requests;
    if (job.whole_b) {
      pick_rows(*job.whole_b, split_.remote_columns, 0, remote_.data());
    } else {
      begin_swap(job.b.values, requests);
    }
    job.multiply(split_.own.view(), job.b.values, job.c, [&] { requests.test(); });
    requests.wait();
    job.multiply(split_.remote.view(), row_major<T>(remote_.data(), needed_.total(), width),
                 {job.c.data, job.c.stride, true}, {});
  }

 private:
  template <class Item>
  static std::span<Item> piece(Item* items, Range rows, Index width) {
    return {items + (rows.begin * width), items + (rows.end * width)};
  }

  static void pick_rows(MatrixView<T> b, std::span<const Index> rows, Index first_row, T* to) {
    for (const Index row : rows) {
      const T* const from = &b(row - first_row, 0);
      for (Index column = 0; column < b.columns; ++column) *to++ = from[column * b.column_stride];
    }
  }

  void begin_swap(MatrixView<T> b, Requests& requests) {
    T* packed = packed_.data();
    for_each_peer(*communicator_, [&](int to, int from) {
      if (needed_[from].size() > 0) {
        requests.add(communicator_->receive(piece(remote_.data(), needed_[from], b.columns), from));
      }
      const Index rows = asked_[to].size();
      if (rows == 0) return;
      const T* first = b.data;
      if (rows < own_.size()) {
        pick_rows(b, piece(asked_rows_.data(), asked_[to], 1), own_.begin, packed);
        first = std::exchange(packed, packed + (rows * b.columns));
      }
      requests.add(communicator_->send(piece(first, {0, rows}, b.columns), to));
    });
  }

  comm::Communicator* communicator_;
  Range own_;  // This rank's rows of B.
  SplitTile<T> split_;
  Cuts needed_;  // The remote columns, by the rank that has those rows of B.
  Cuts asked_;   // `asked_rows_`, by the rank that asked.
  Scratch<Index> asked_rows_;
  Scratch<T> remote_;
  Scratch<T> packed_;
};

}  // namespace

template <class T>
std::unique_ptr<Rounds<T>> make_stationary(comm::Communicator& communicator,
                                           const Schedule& schedule, Tile<T> tile,
                                           Reservation reserve, Pulse& pulse) {
  return std::make_unique<Stationary<T>>(communicator, schedule.depth(), std::move(tile), reserve,
                                         pulse);
}

template std::unique_ptr<Rounds<float>> make_stationary(comm::Communicator&, const Schedule&,
                                                        Tile<float>, Reservation, Pulse&);
template std::unique_ptr<Rounds<double>> make_stationary(comm::Communicator&, const Schedule&,
                                                         Tile<double>, Reservation, Pulse&);

}  // namespace longgrain::spmm
