#include "longgrain/spmm/model.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "spmm/schedule.hpp"

namespace longgrain::spmm {
namespace {

// Reading an entry of A costs as much as using it on so many columns, which tells against an
// algorithm that leaves each rank a sliver of B.
constexpr double kColumnsPerEntry = 8;

// The ranks agree on a product's arguments, and meet again before they collect C.
constexpr double kAgreements = 2;

// How many of `places` get at least one of so many items, thrown at random.
double occupied(double places, double items) {
  return places > 0 ? -places * std::expm1(-items / places) : 0;
}

double share(std::int64_t count, int pieces) {
  return static_cast<double>(ceil_div(count, pieces));
}

// The costs of the busiest rank, added up phase by phase.
class Estimate {
 public:
  Estimate(const Workload& workload, const Grid& grid)
      : work_(workload),
        grid_(grid),
        p_(grid.ranks),
        c_(grid.copies),
        tile_rows_(share(workload.rows, grid.row_pieces)),
        tile_depth_(share(workload.depth, grid.depth_pieces)),
        width_(share(workload.columns, grid.column_pieces)),
        row_bytes_(width_ * workload.value_bytes),
        tile_entries_(workload.nonzeros ? static_cast<double>(*workload.nonzeros) /
                                              grid.row_pieces / grid.depth_pieces
                                        : tile_rows_ * tile_depth_),
        listed_rows_(workload.nonzeros ? occupied(tile_rows_, tile_entries_) : tile_rows_) {
    tile_bytes_ = tile_entries_ * workload.value_bytes;
    if (workload.nonzeros) {
      tile_bytes_ += 4 * (tile_entries_ + (listed_rows_ * (listed_rows_ + 1 < tile_rows_ ? 2 : 1)));
    }
    memory_ = tile_bytes_;
    streamed_ =
        grid.rounds * ((2 * listed_rows_) + occupied(tile_depth_, tile_entries_)) * row_bytes_;
    if (grid.algorithm == Algorithm::kStationary) {
      stationary();
    } else if (grid.algorithm == Algorithm::kSumma) {
      summa();
    } else {
      shifts();
    }
  }

  [[nodiscard]] Prediction on(const Machine& machine) const {
    const double gamma = work_.nonzeros ? machine.seconds_per_flop : machine.seconds_per_dense_flop;
    const double entries = grid_.rounds * tile_entries_;
    const bool placed = work_.layout == Layout::kWhole || grid_.algorithm == Algorithm::kStationary;
    const double placing = placed ? 0 : tile_bytes_ / work_.products;
    // With fewer columns than pieces, some ranks idle. Where ranks share cores, the others then
    // compute faster, and handle their relays' messages faster too.
    const double busy = std::min(1.0, static_cast<double>(work_.columns) / grid_.column_pieces);
    const double pace = std::max(busy, 1 / machine.crowding);
    const double agreeing = kAgreements * std::ceil(std::log2(p_));
    const double messages = agreeing + path_messages_ - (relayed_messages_ * (1 - pace));
    const double local = (2 * entries * (width_ + kColumnsPerEntry) * gamma) +
                         (streamed_ * machine.seconds_per_memory_byte);
    const double seconds = (local * pace) + (messages * machine.seconds_per_message) +
                           ((path_bytes_ + placing) * machine.seconds_per_byte);
    return {grid_.algorithm, grid_.copies, seconds, 2 * entries * width_,
            messages_,       bytes_,       memory_};
  }

 private:
  // `hops` is how many times over these lie on the critical path.
  void receive(double messages, double bytes, double hops = 1) {
    messages_ += messages;
    bytes_ += bytes;
    path_messages_ += hops * messages;
    path_bytes_ += hops * bytes;
  }

  // Between layouts: packed on one side, and unpacked on the other.
  void relay(double messages, double bytes) {
    if (messages <= 0) return;
    receive(messages, bytes);
    relayed_messages_ += messages;
    streamed_ += 4 * bytes;
    memory_ += bytes;
  }

  // A rank uses `used` rows of a frame of `rows`, in a matrix whose shards have `all` rows in all.
  void relay_shards(double used, double rows, std::int64_t all) {
    relay(std::min(p_ - 1, std::ceil(p_ * used / std::max(1.0, static_cast<double>(all)))),
          used * row_bytes_ * (p_ - 1) / p_);
    memory_ += rows * row_bytes_;
  }

  // Every rank gets all of C. Where few ranks have a part, their sending takes the longer.
  void spread(double own_bytes) {
    const double all =
        static_cast<double>(work_.rows) * static_cast<double>(work_.columns) * work_.value_bytes;
    const double received = std::max(0.0, all - own_bytes);
    receive(p_ - 1, received);
    path_bytes_ += std::max(0.0, (own_bytes * (p_ - 1)) - received);
    if (grid_.column_pieces == 1) return;
    streamed_ += 2 * all;
    memory_ += 5 * own_bytes;
  }

  // Within a team, a rank keeps one part in c of what it has or needs.
  void relay_in_team(double bytes, double frame_bytes) {
    relay(c_ - 1, bytes * (c_ - 1) / c_);
    if (c_ > 1) memory_ += frame_bytes;
  }

  void shifts() {
    const double turns = grid_.rounds - 1;
    receive(turns, turns * tile_bytes_);
    memory_ += std::min(turns, 2.0) * tile_bytes_;

    const auto depth = static_cast<double>(work_.depth);
    const auto rows = static_cast<double>(work_.rows);
    const double read = grid_.algorithm == Algorithm::kColAbc ? depth / c_ : depth;
    const double written = grid_.algorithm == Algorithm::kInnerAbc ? rows / c_ : rows;
    if (work_.layout == Layout::kRows) {
      relay_shards(read, depth, work_.depth);
      relay_shards(written, rows, work_.rows);
    } else if (work_.layout == Layout::kWhole) {
      memory_ += depth * row_bytes_;
      if (grid_.sums_c()) relay_in_team(rows * row_bytes_, rows * row_bytes_);
      spread(grid_.sums_c() ? rows * share(work_.columns, grid_.ranks) * work_.value_bytes
                            : written * row_bytes_);
    } else if (grid_.algorithm != Algorithm::kColA) {
      relay_in_team(read * row_bytes_, depth * row_bytes_);
      relay_in_team(written * row_bytes_, rows * row_bytes_);
    }
  }

  void summa() {
    const double both = tile_bytes_ + (tile_depth_ * row_bytes_);
    const double turns = std::min(grid_.rounds, grid_.side - 1);  // A root receives nothing.
    if (turns > 0) {
      receive(2 * turns, turns * both, std::ceil(std::log2(grid_.side)) * grid_.rounds / turns);
    }
    memory_ += std::min(turns, 2.0) * both;

    const double c_bytes = tile_rows_ * row_bytes_;
    if (work_.layout == Layout::kRows) {
      relay_shards(tile_depth_, tile_depth_, work_.depth);
      relay_shards(tile_rows_, tile_rows_, work_.rows);
      return;
    }
    relay_in_team(c_bytes, c_bytes);
    if (work_.layout == Layout::kWhole) {
      memory_ += tile_depth_ * row_bytes_;
      spread(c_bytes / c_);
    }
  }

  void stationary() {
    const double elsewhere = (p_ - 1) / p_;
    const double at_random = work_.nonzeros ? occupied(tile_depth_, tile_entries_) : tile_depth_;
    const double remote =
        work_.remote_rows ? static_cast<double>(*work_.remote_rows) : at_random * elsewhere;
    streamed_ += 2 * remote * row_bytes_;
    memory_ += remote * (row_bytes_ + 16);
    if (work_.layout == Layout::kWhole) {
      spread(tile_rows_ * row_bytes_);
      return;
    }
    receive(work_.neighbours ? *work_.neighbours : std::ceil(occupied(p_ - 1, remote)),
            remote * row_bytes_);
    if (work_.nonzeros) memory_ += remote * row_bytes_;
  }

  Workload work_;
  Grid grid_;
  double p_;
  double c_;
  double tile_rows_;
  double tile_depth_;
  double width_;
  double row_bytes_;
  double tile_entries_;
  double listed_rows_;
  double tile_bytes_ = 0;

  double messages_ = 0;
  double bytes_ = 0;
  double path_messages_ = 0;
  double path_bytes_ = 0;
  double relayed_messages_ = 0;
  double streamed_ = 0;  // Bytes through this rank's own memory.
  double memory_ = 0;
};

void check(const Workload& workload, const Machine& machine) {
  constexpr std::int64_t kMost = std::int64_t{1} << 62U;
  const auto [least, most] = std::minmax(
      {workload.rows, workload.depth, workload.columns, workload.nonzeros.value_or(0),
       workload.remote_rows.value_or(0), std::int64_t{workload.neighbours.value_or(0)}});
  if (least < 0 || most > kMost) reject("the workload's sizes must be from 0 to 2^62");
  if (workload.value_bytes < 1)
    reject("value_bytes is ", workload.value_bytes, ", but must be at least 1");
  if (std::isnan(workload.products) || workload.products < 1) {
    reject("products is ", workload.products, ", but must be at least 1");
  }
  if (std::isnan(machine.crowding) || machine.crowding < 1) {
    reject("crowding is ", machine.crowding, ", but must be at least 1");
  }
  for (const double constant :
       {machine.seconds_per_flop, machine.seconds_per_dense_flop, machine.seconds_per_message,
        machine.seconds_per_byte, machine.seconds_per_memory_byte}) {
    if (!std::isfinite(constant) || constant < 0) {
      reject("a constant of the machine is ", constant, ", but must be finite and at least 0");
    }
  }
}

}  // namespace

std::vector<Prediction> predict(const Workload& workload, int ranks, const Machine& machine) {
  check(workload, machine);
  std::vector<Prediction> predictions;
  for (const Algorithm algorithm :
       {Algorithm::kRing, Algorithm::kSumma, Algorithm::kColA, Algorithm::kColAbc,
        Algorithm::kInnerAbc, Algorithm::kStationary}) {
    for (const int copies : replications(algorithm, ranks)) {
      predictions.push_back(Estimate(workload, Grid(algorithm, ranks, copies)).on(machine));
    }
  }
  std::ranges::sort(predictions, {}, [](const Prediction& one) {
    return std::tuple(one.seconds, one.replication, one.algorithm);
  });
  return predictions;
}

}  // namespace longgrain::spmm
