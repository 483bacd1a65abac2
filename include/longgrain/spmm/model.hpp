// The algorithms for C = A B on p ranks with c copies, and what they cost. Along the critical path,
//
//   seconds = flops x gamma + messages x alpha + bytes x beta
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "longgrain/machine/profile.hpp"

namespace longgrain::spmm {

/// A way to multiply on p ranks with c copies.
enum class Algorithm : std::uint8_t {
  kAuto,
  kRing,        ///< Row blocks of A pass around all ranks. c = 1.
  kSumma,       ///< A q x q x c grid, where p = q^2 c and c <= q. Both factors are broadcast.
  kColA,        ///< Column blocks of A pass around p / c teams. c divides p.
  kColAbc,      ///< The same, but a team shares the rounds and sums C. c^2 divides p.
  kInnerAbc,    ///< Row blocks of A, and a team shares the rounds. c^2 divides p.
  kStationary,  ///< A stays still, and each rank is sent the rows of B that it reads. c = 1.
};

/// An algorithm's name: "auto", "ring", "summa", "cola", "colabc", "innerabc" or "stationary".
[[nodiscard]] std::string_view to_string(Algorithm algorithm);
/// The algorithm of that name, in any letter case. Throws std::invalid_argument, which lists the
/// names.
[[nodiscard]] Algorithm parse_algorithm(std::string_view name);

/// The values of c that an algorithm can use on so many ranks, in rising order. There may be none.
[[nodiscard]] std::vector<int> replications(Algorithm algorithm, int ranks);

/// Where B lies before a product, and C after it.
enum class Layout : std::uint8_t {
  kWhole,   ///< Every rank has all of both.
  kRows,    ///< Each rank has some consecutive rows of each, in the order of the ranks.
  kBlocks,  ///< Each rank has the blocks that suit the algorithm, so that the least moves.
};

/// The constants of the model, for one rank while all the others are as busy.
struct Machine {
  double seconds_per_flop = 0;        ///< gamma, with a sparse A.
  double seconds_per_dense_flop = 0;  ///< gamma, with a dense A.
  double seconds_per_message = 0;     ///< alpha
  double seconds_per_byte = 0;        ///< beta
  double seconds_per_memory_byte = 0;
  /// How many times faster a rank computes while the others idle, as when they share its core.
  double crowding = 1;
};

/// Collective: times the kernels and the links, briefly. Every rank gets the same figures.
[[nodiscard]] Machine measure_machine(comm::Communicator& communicator,
                                      std::optional<int> threads = {});
/// The constants of a profile, which may describe a machine that is not at hand.
[[nodiscard]] Machine machine_from(const machine::Profile& profile);

/// The sizes of a product, in which A is rows x depth, and B is depth x columns.
struct Workload {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::optional<std::int64_t> nonzeros;  ///< Of A. Unset if it is dense.
  int value_bytes = 8;
  Layout layout = Layout::kBlocks;
  double products = 1;  ///< How many share the cost of placing A.
  /// For kStationary: the most rows of B that a rank must be sent, and the most ranks that send
  /// them. If unset, the entries of A are taken to lie at random.
  std::optional<std::int64_t> remote_rows;
  std::optional<int> neighbours;
};

/// The model's figures for one product, on the busiest rank.
struct Prediction {
  Algorithm algorithm = Algorithm::kAuto;
  int replication = 1;
  double seconds = 0;
  double flops = 0;
  double messages = 0;  ///< Received, in all phases.
  double bytes = 0;
  double memory = 0;  ///< Bytes, beyond the caller's own arrays.
};

/// Every algorithm at every replication that it can use, fastest first.
[[nodiscard]] std::vector<Prediction> predict(const Workload& workload, int ranks,
                                              const Machine& machine);

}  // namespace longgrain::spmm
