#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "comm/share.hpp"
#include "comm/together.hpp"
#include "longgrain/ot/sharded.hpp"
#include "ot/cost/dense_input.hpp"
#include "ot/drot/cpu_dense_iterate.hpp"
#include "ot/pipeline.hpp"
#include "ot/ranks/outcome.hpp"
#include "ot/ranks/sharded_cost.hpp"
#include "ot/surcharges.hpp"

namespace longgrain::ot {
namespace {

struct Shape {
  Index rows = 0;
  Index columns = 0;
  Index first_row = 0;  // Of this rank's.
  std::vector<Index> rows_by_rank;
};

template <class T>
Shape shape_of(comm::Communicator& ranks, MatrixView<T> own, const Options& options) {
  struct Part {
    Index rows, columns, bits, partial;
  };
  const std::vector<Part> parts =
      ranks.all_gather(Part{own.rows, own.columns, 8 * Index{sizeof(T)}, options.mass ? 1 : 0});
  const Part& first = parts.front();
  Shape shape{.columns = first.columns};
  for (int rank = 0; const Part& part : parts) {
    if (part.rows < 0 || part.rows > kMaxNodes)
      reject("cost has ", part.rows, " rows on rank ", rank);
    if (part.columns != first.columns || part.bits != first.bits) {
      reject("cost has ", first.columns, " columns of float", first.bits, " on rank 0 and ",
             part.columns, " of float", part.bits, " on rank ", rank,
             ", but must have the same on all ranks");
    }
    if (part.partial != first.partial) reject("mass must be set on all ranks or on none");
    if (rank++ == ranks.rank()) shape.first_row = shape.rows;
    shape.rows += part.rows;
    shape.rows_by_rank.push_back(part.rows);
  }
  return shape;
}

void check_shardable(const Objective& objective, const Options& options) {
  if (options.device) reject("device is a GPU, but a solve over several ranks runs on their CPUs");
  if (objective.entropic > 0)
    reject("reg is Entropic, but that cannot be solved over several ranks");
  if (options.method == Method::kDrotDense && (objective.needs_prox() || options.mass)) {
    reject(
        "method is 'drot-dense', which over several ranks takes no mass and no regulariser but "
        "WeightedL1; 'drot' takes them all");
  }
}

// A partial problem needs one offset for all rows.
void level_out(std::vector<double>& offsets) {
  const double least =
      std::abs(std::ranges::min(offsets, {}, [](double offset) { return std::abs(offset); }));
  std::ranges::fill(offsets, std::ranges::min(offsets) < 0 ? -least : least);
}

// One rank's part in a solve.
class Job {
 public:
  Job(comm::Communicator& ranks, Shape shape, std::span<const double> a, std::span<const double> b,
      Options options)
      : ranks_(&ranks), shape_(std::move(shape)), a_(a), b_(b), options_(std::move(options)) {
    const int share = comm::share_of_node(ranks).cores;
    quiet_.threads = options_.threads = options_.threads.value_or(share);
    comm::together(ranks, [&] {
      check_size(shape_.rows, shape_.columns, ranks.rank() == 0 ? shape_.rows + shape_.columns : 0);
      passes_ = std::make_unique<Context>(quiet_);
      solver_ = std::make_unique<Context>(options_);
      objective_ = read_objective(options_, shape_.rows, shape_.columns, *passes_);
      check_shardable(objective_, options_);
    });
    const std::vector<std::size_t> surcharges = ranks.all_gather(objective_.surcharges.size());
    if (std::ranges::min(surcharges) != std::ranges::max(surcharges)) {
      reject("reg must have the same WeightedL1 terms on all ranks");
    }
  }

  template <class T>
  Result solve(MatrixView<T> own) {
    if (objective_.surcharges.empty()) return solve_plain(own);
    Buffer<double> sum;
    comm::together(*ranks_, [&] {
      if (!read(own)) return;
      std::vector<MatrixView<double>> parts;
      for (MatrixView<double> whole : objective_.surcharges) {
        whole.data += shape_.first_row * whole.row_stride;
        whole.rows = own.rows;
        parts.push_back(whole);
      }
      sum = add_surcharges(own, parts, *passes_);
    });
    return without_surcharges(
        [&] { return solve_plain(row_major(std::as_const(sum).data(), own.rows, own.columns)); },
        [&](std::span<Arc> arcs) { gather(own, arcs); });
  }

 private:
  template <class T>
  std::unique_ptr<DenseCost<T>> read(MatrixView<T> own) {
    if (own.rows == 0) return nullptr;
    if (own.data == nullptr) reject("cost has no data");
    return read_dense_input(own, *passes_, {.may_transpose = false, .first_row = shape_.first_row})
        .cost;
  }

  template <class T>
  void gather(MatrixView<T> own, std::span<Arc> arcs) {
    std::vector<double> costs(arcs.size(), kInfinity);
    for (std::size_t k = 0; k < arcs.size(); ++k) {
      const Index i = arcs[k].row - shape_.first_row;
      if (i >= 0 && i < own.rows) costs[k] = own(i, arcs[k].column);
    }
    ranks_->all_reduce(costs, comm::Reduction::kMin);
    for (std::size_t k = 0; k < arcs.size(); ++k) arcs[k].cost = costs[k];
  }

  template <class T>
  Result solve_plain(MatrixView<T> own) {
    std::unique_ptr<DenseCost<T>> checked;
    comm::together(*ranks_, [&] { checked = read(own); });
    std::vector<double> offsets(shape_.rows);
    const std::span<double> own_offsets = std::span(offsets).subspan(shape_.first_row, own.rows);
    if (checked) std::ranges::copy(checked->row_offsets(), own_offsets.begin());
    ranks_->all_gather(offsets, shape_.rows_by_rank);
    if (options_.mass) level_out(offsets);

    std::unique_ptr<DenseCost<T>> block;
    if (checked) {
      block = std::make_unique<DenseCost<T>>(
          checked->matrix(), std::vector(own_offsets.begin(), own_offsets.end()), passes_->isa);
    }
    Shards<T> shards(*ranks_, std::move(block), shape_.first_row, shape_.rows, shape_.columns,
                     *passes_);
    if (ranks_->rank() > 0) {
      shards.serve();
      return share_outcome(*ranks_, {}, nullptr);
    }
    Result result;
    std::exception_ptr error;
    try {
      result = lead(shards, std::move(offsets));
    } catch (...) {
      if (!shards.in_step()) throw;
      error = std::current_exception();
    }
    shards.dismiss();
    return share_outcome(*ranks_, std::move(result), error);
  }

  template <class T>
  Result lead(Shards<T>& shards, std::vector<double> offsets) {
    options_.cancelled = [&shards, cancelled = std::move(options_.cancelled)] {
      shards.keep_alive();
      return cancelled && cancelled();
    };
    Source<T> source{std::make_unique<ShardedCost<T>>(shards, Shards<T>::kFinest,
                                                      std::move(offsets), shape_.columns)};
    source.make_iterate = [&shards](const Problem& problem, const Penalty& /*none*/,
                                    Context& context) {
      return std::make_unique<CpuDenseIterate<T, ShardedPlan<T>>>(shards, problem, context);
    };
    Masses masses = masses_for(a_, shape_.rows, b_, shape_.columns, options_);
    Result result = with_summary(
        solve_source(std::move(source), std::move(masses), objective_, options_, *solver_),
        *solver_);
    result.summary.threads = std::max(result.summary.threads, passes_->team.threads_used());
    return result;
  }

  comm::Communicator* ranks_;
  Shape shape_;
  std::span<const double> a_;
  std::span<const double> b_;
  Options options_;
  Controls quiet_;
  std::unique_ptr<Context> passes_;  // Has no callbacks, which could end a pass on one rank alone.
  std::unique_ptr<Context> solver_;
  Objective objective_;
};

template <class T>
Result solve_rows(comm::Communicator& communicator, MatrixView<T> own, std::span<const double> a,
                  std::span<const double> b, const Options& options) {
  comm::Communicator ranks = communicator.split(0);  // Apart from the caller's messages.
  return Job(ranks, shape_of(ranks, own, options), a, b, options).solve(own);
}

}  // namespace

Result solve_sharded(comm::Communicator& communicator, MatrixView<double> rows,
                     std::span<const double> a, std::span<const double> b, const Options& options) {
  return solve_rows(communicator, rows, a, b, options);
}

Result solve_sharded(comm::Communicator& communicator, MatrixView<float> rows,
                     std::span<const double> a, std::span<const double> b, const Options& options) {
  return solve_rows(communicator, rows, a, b, options);
}

}  // namespace longgrain::ot
