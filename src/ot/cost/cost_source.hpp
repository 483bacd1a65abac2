#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "ot/cost/shortlists.hpp"
#include "ot/types.hpp"

namespace longgrain::device {
class Stream;
}

namespace longgrain::ot {

class CostSource;
struct PricingRequest;

// One side of a coarser problem. Each coarse node is a fine node that carries its group's mass.
struct Groups {
  std::vector<Node> representatives;
  std::vector<double> masses;

  struct Member {
    Node node;
    Node group;
    double mass;
  };

  // Where the groups' masses came from. They let a coarse plan be spread into a fine one. A source
  // may leave them out.
  std::vector<Member> members;
};

struct CoarseProblem {
  std::unique_ptr<CostSource> cost;
  Groups rows;
  Groups columns;

  // Only if the coarse nodes are new ones, not their representatives: the costs from the coarse
  // rows to the fine columns.
  std::unique_ptr<CostSource> bridge;
};

// What pricing a block of rows reads and writes. A pair is ranked by its reduced cost, less a
// pseudo-random amount in [0, jitter). Without that, tied rows would all pick the same columns.
struct PricingJob {
  const Potentials* potentials;
  double jitter;
  std::uint64_t seed;
  Shortlists* rows;             // Shared between blocks.
  Shortlists* columns;          // This thread's own.
  std::span<double> transform;  // Set to min_j cost_ij - v_j, for the rows that are not absent.
};

// The pairs of some rows, one row after another.
struct PairList {
  std::vector<Node> columns;
  std::vector<double> costs;

  void append(std::span<const Node> more_columns, std::span<const double> more_costs) {
    columns.insert(columns.end(), more_columns.begin(), more_columns.end());
    costs.insert(costs.end(), more_costs.begin(), more_costs.end());
  }
};

// A whole pass over C. A side that it does not use is empty.
struct Pass {
  enum Kind : std::uint8_t { kRowTransform, kColumnTransform, kPricing, kListing };

  Kind kind;
  std::span<const double> u;  // In a listing, the bar of each row.
  std::span<const double> v;
  const PricingRequest* pricing = nullptr;

  // Whether the rows look for partners under v, and the columns under u.
  [[nodiscard]] bool rows_search() const { return kind != kColumnTransform; }
  [[nodiscard]] bool columns_search() const { return kind == kColumnTransform || kind == kPricing; }
};

// All that a solver knows of C. A cost here is C_ij - row_offsets()[i]: taking a large constant out
// of a row keeps the plan and saves digits. Calls on different blocks may run at the same time.
// What concerns columns, a source may share out among the blocks of a pass in any way it likes.
class CostSource {
 public:
  CostSource() = default;
  CostSource(const CostSource&) = delete;
  CostSource(CostSource&&) = delete;
  CostSource& operator=(const CostSource&) = delete;
  CostSource& operator=(CostSource&&) = delete;
  virtual ~CostSource() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;
  [[nodiscard]] virtual std::span<const double> row_offsets() const = 0;

  // Comes before the calls for the blocks of each pass.
  virtual void prepare(const Pass& /*pass*/, Context& /*context*/) const {}

  // Whether a transform may be only a lower bound: by some roundings among ties, and by any amount
  // once time is up.
  [[nodiscard]] virtual bool may_settle() const { return false; }

  // Whether the costs are those of a DistantCost, so that a block is next to no work.
  [[nodiscard]] virtual bool is_distant() const { return false; }

  // For costs on a device. Steps on a working set run on the same stream.
  [[nodiscard]] virtual device::Stream* stream() const { return nullptr; }

  // Offers the shortlists each row's best pair, and as many as it can of those that would stay.
  virtual void price(Range block, const PricingJob& job) const = 0;

  // Appends the pairs of one row that have cost_ij - v_j < u, by rising column.
  virtual void list_below(Index row, double u, std::span<const double> v,
                          PairList& pairs) const = 0;

  // Fills in each arc's cost.
  virtual void gather(std::span<Arc> arcs) const = 0;

  // u_i = min_j cost_ij - v_j, for each row of the block.
  virtual void transform_rows(Range block, std::span<const double> v,
                              std::span<double> u) const = 0;

  // v_j = min(v_j, cost_ij - u_i), over the rows of the block.
  virtual void transform_columns(Range block, std::span<const double> u,
                                 std::span<double> v) const = 0;

  // A problem that resembles this one, on about `rows` x `columns` of the nodes that have mass.
  // Its cost is null if the source knows of none.
  [[nodiscard]] virtual CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                              Index rows, Index columns,
                                              Context& context) const = 0;

 protected:
  // For a source whose columns seek their own partners: the share that goes with a block of rows.
  [[nodiscard]] Range columns_for(Range block) const {
    return {block.begin * columns() / rows(), block.end * columns() / rows()};
  }
};

}  // namespace longgrain::ot
