#include "longgrain/sgd/cut.hpp"

#include <algorithm>

#include "base/summation.hpp"
#include "base/text.hpp"
#include "sgd/cut/branching.hpp"
#include "sgd/cut/moves.hpp"
#include "sgd/cut/terms.hpp"
#include "sgd/descent.hpp"

namespace longgrain::sgd {
namespace cut {
namespace {

constexpr double kOptimalGap = 1e-9;
constexpr double kSoughtGap = 1e-11;

// Takes any cut to the optimum, or as near to it as can be shown. After every step the labels are
// a cut and the bound is proved, so a limit may end it anywhere. A stage returns false if one did.
class Finish {
 public:
  Finish(const Graph& graph, Labels fixed, Label terminals, const CutOptions& options,
         Monitor& monitor, Cut& cut)
      : graph_(graph),
        fixed_(std::move(fixed)),
        terminals_(terminals),
        options_(options),
        tol_(std::max(options.tol.value_or(0), kSoughtGap)),
        monitor_(monitor),
        cut_(cut),
        moves_(graph, fixed_, monitor) {}

  Status run() {
    monitor_.enter_stage("maximum flow");
    const bool ended = terminals_ == 2 ? cut_in_two() : isolate_terminals() && expand() && prove();
    if (is_within(kOptimalGap)) return Status::kOptimal;
    if (options_.tol ? is_within(tol_) : ended) return Status::kConverged;
    return monitor_.limit_reached();
  }

 private:
  [[nodiscard]] bool is_within(double gap) const {
    return cut_.value - cut_.lower_bound <= gap * cut_.value;
  }

  void record(double bound) {
    cut_.value = cut_weight(graph_.edges, cut_.labels);
    cut_.lower_bound = std::min(std::max(cut_.lower_bound, bound - rounding_), cut_.value);
    if (cut_.value > 0) monitor_.record_gap(1 - (cut_.lower_bound / cut_.value));
  }

  // Some optimal cut gives each terminal all of the set that isolates it most cheaply, and weighs
  // at least half of all those sets' boundaries (Dahlhaus et al.).
  bool isolate_terminals() {
    double boundaries = 0;
    for (Label label = 0; label < terminals_ && !is_within(tol_); ++label) {
      const Isolation isolation = moves_.isolate(label, cut_.labels);
      boundaries += isolation.lower_bound;
      if (!isolation.finished) {
        record(boundaries / 2);
        return false;
      }
      // Rounding may have spoilt the set by this much, and the half of its boundary too.
      rounding_ += 1.5 * std::max(0.0, isolation.weight - isolation.lower_bound);
      for (Node node = 0; node < graph_.nodes; ++node) {
        if (isolation.inside[node] == 1) cut_.labels[node] = fixed_[node] = label;
      }
      record(boundaries / 2);
    }
    return true;
  }

  bool cut_in_two() {
    const Isolation isolation = moves_.isolate(0, cut_.labels);
    for (Node node = 0; node < graph_.nodes; ++node) cut_.labels[node] = 1 - isolation.inside[node];
    record(isolation.lower_bound);
    return isolation.finished;
  }

  bool expand() {
    monitor_.enter_stage("polishing");
    for (Label label = 0, idle = 0; idle < terminals_ && !is_within(tol_); ++idle) {
      std::optional<Labels> moved = moves_.expand(label, cut_.labels, cut_.value);
      if (!moved) return false;
      if (cut_weight(graph_.edges, *moved) < cut_.value) {
        cut_.labels = std::move(*moved);
        record(0);
        idle = 0;
      }
      label = (label + 1) % terminals_;
    }
    return true;
  }

  // The effort is counted in steps, not seconds, so that a result can be repeated. A `tol` that is
  // not met earns two more passes, each four times the last, or with a limit any number.
  bool prove() {
    constexpr Index kWork = Index{1} << 28;
    constexpr Index kFewestSteps = 200;
    if (is_within(tol_)) return true;
    std::vector<Piece> pieces = split_into_pieces(graph_, fixed_, monitor_);
    Index size = 1;
    for (const Piece& piece : pieces) size += piece.size();
    int passes = options_.tol ? 3 : 1;
    if (options_.tol && (options_.max_iter || options_.time_limit)) passes = 16;
    Index steps = std::max(kFewestSteps, kWork / size);
    for (int pass = 0; pass < passes && !is_within(tol_); ++pass, steps *= 4) {
      const double before = cut_.value;
      search_pieces(pieces, steps);
      if (monitor_.exhausted() || (cut_.value < before && !expand())) return false;
    }
    return true;
  }

  void search_pieces(std::vector<Piece>& pieces, Index steps) {
    constexpr Index kLargestUnasked = Index{1} << 25;
    monitor_.enter_stage("proving");
    AccurateSum bound;
    for (const auto [u, v, weight] : graph_.edges) {
      if (fixed_[u] != kFree && fixed_[v] != kFree && fixed_[u] != fixed_[v]) bound.add(weight);
    }
    for (Piece& piece : pieces) {
      // The isolating cuts' bound, which holds piece by piece.
      double ties = 0;
      for (const Edge& tie : piece.ties) ties += tie.weight;
      Labels chosen = piece.take(cut_.labels);
      const double value = piece.cut_weight(chosen);
      piece.lower_bound = std::min(std::max(piece.lower_bound, ties / 2), value);
      const bool affordable = options_.tol || piece.size() <= kLargestUnasked;
      if (piece.lower_bound < (1 - tol_) * value && affordable && !monitor_.exhausted()) {
        branch_and_bound(piece, chosen, tol_, steps, monitor_);
      }
      piece.give(chosen, cut_.labels);
      bound.add(piece.lower_bound);
    }
    record(bound.value());
  }

  const Graph& graph_;
  Labels fixed_;
  Label terminals_;
  const CutOptions& options_;
  double tol_;
  Monitor& monitor_;
  Cut& cut_;
  Moves moves_;
  double rounding_ = 0;  // The most that fixing nodes by rounded weights may have cost.
};

Labels first_cut(const Graph& graph, const Labels& fixed, Label terminals,
                 const CutOptions& options, Monitor& monitor, Report& report) {
  Options engine = static_cast<const Options&>(options);
  engine.max_iter = monitor.allowance(options.epochs);
  if (engine.max_iter == 0) {
    Labels labels = fixed;
    std::ranges::replace(labels, kFree, 0);
    return labels;
  }
  // The exact methods make better use of a short time.
  if (options.time_limit) engine.time_limit = *options.time_limit / 4;
  Labels labels = descend_and_round(graph, fixed, terminals, std::move(engine), monitor, report);
  monitor.count(report.summary.iterations);
  return labels;
}

}  // namespace
}  // namespace cut

Cut graph_cut(const AnySparseView& graph, std::span<const std::vector<std::int64_t>> terminals,
              const CutOptions& options) {
  Monitor monitor(options);
  check_options(options);
  if (options.epochs < 0) reject("epochs is ", options.epochs, ", but must be at least 0");
  const cut::Graph undirected = cut::to_graph(graph, monitor);
  cut::Labels fixed = cut::to_fixed_labels(terminals, undirected.nodes);
  const auto count = static_cast<cut::Label>(terminals.size());

  Cut result;
  result.labels = cut::first_cut(undirected, fixed, count, options, monitor, result.report);
  result.value = result.sgd_value = cut::cut_weight(undirected.edges, result.labels);
  Summary& summary = result.report.summary;
  summary.method = summary.iterations > 0 ? "hogwild+max-flow" : "max-flow";
  summary.status = cut::Finish(undirected, std::move(fixed), count, options, monitor, result).run();
  for (const cut::Edge& edge : undirected.edges) {
    if (result.labels[edge.u] != result.labels[edge.v]) result.edges.push_back({edge.u, edge.v});
  }
  result.report.objective = result.value;
  summary.iterations = monitor.iterations();
  summary.seconds = monitor.seconds();
  summary.device = "cpu";
  return result;
}

}  // namespace longgrain::sgd
