// The part in which the algorithms differ: how the factors meet, once each rank has its frame of B.
#pragma once

#include <memory>
#include <optional>

#include "base/context.hpp"
#include "longgrain/comm/communicator.hpp"
#include "spmm/messages.hpp"
#include "spmm/relayout.hpp"
#include "spmm/tile.hpp"

namespace longgrain::spmm {

// One product, as one rank sees it.
template <class T>
struct Job {
  Context* context;
  Source<T> b;  // Row-major with no gaps.
  Output<T> c;  // The frame of C.
  std::optional<MatrixView<T>> whole_b;
  double compute_seconds = 0;

  // c (+)= tile b, calling `poll` meanwhile. The time that it takes there is not compute.
  void multiply(TileView<T> tile, MatrixView<T> right, Output<T> product, const Poll& poll) {
    double polling = 0;
    const Poll timed = [&] { polling += poll ? seconds_of(poll) : 0; };
    const TileShape& shape = tile.shape;
    compute_seconds += seconds_of([&] {
      if (shape.rows == 0) return;
      if (shape.dense != 0) {
        multiply_dense(*context, row_major<T>(tile.value(), shape.rows, shape.columns), right,
                       product, timed);
        return;
      }
      if (tile.row_of() && !product.add) set_to_zero(product, shape.rows, right.columns);
      const auto entries = static_cast<std::size_t>(shape.entries);
      const SparseView<T, std::int32_t> left{
          shape.listed_rows,
          shape.columns,
          {tile.row_start(), tile.row_start() + shape.listed_rows + 1},
          {tile.column(), entries},
          {tile.value(), entries}};
      multiply_sparse<T, std::int32_t>(*context, left, right, product, timed, tile.row_of());
    });
    compute_seconds -= polling;
  }
};

template <class T>
class Rounds {
 public:
  Rounds() = default;
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  virtual ~Rounds() = default;

  // Takes the memory for a job, without communicating, so that `run` cannot run out.
  virtual void prepare(const Job<T>& job, Reservation& reserve) = 0;
  virtual void run(Job<T>& job) = 0;
};

// All are collective. The communicator and the schedule must outlive the result.
template <class T>
std::unique_ptr<Rounds<T>> make_shifts(comm::Communicator& communicator, const Schedule& schedule,
                                       Tile<T> tile);
template <class T>
std::unique_ptr<Rounds<T>> make_summa(comm::Communicator& communicator, const Schedule& schedule,
                                      Tile<T> tile);
template <class T>
std::unique_ptr<Rounds<T>> make_stationary(comm::Communicator& communicator,
                                           const Schedule& schedule, Tile<T> tile,
                                           Reservation reserve, Pulse& pulse);

}  // namespace longgrain::spmm
