#include "longgrain/concord/select.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/text.hpp"
#include "concord/scaling.hpp"
#include "concord/solver.hpp"

namespace longgrain::concord {
namespace {

constexpr double kFall = 0.85;  // From one penalty to the next.
constexpr int kMostFalls = 50;
constexpr int kPatience = 3;           // Larger graphs that are no better, before a search ends.
constexpr double kSearchShare = 0.75;  // Of a time limit. The rest is for the final fit.

// For solves that only compare penalties: far below the gradient's sampling error of 1 / sqrt(n).
double scoring_tol(Index samples) {
  return std::min(1e-3, 0.03 / std::sqrt(static_cast<double>(samples)));
}

// Whether a search may end, because larger graphs have stopped doing better.
bool has_turned(std::span<const Trial> trials) {
  int worse = 0;
  auto at = std::ranges::min_element(trials, {}, &Trial::value);
  for (++at; at != trials.end(); ++at) worse += at->edges > (at - 1)->edges ? 1 : 0;
  return worse >= kPatience;
}

// The entries of `graph`, each with its value in `earlier` if it is there too.
Graph with_values_of(const Graph& earlier, Graph graph) {
  for (Index row = 0; row < earlier.rows; ++row) {
    const auto [columns, values] = row_of(earlier.view(), row);
    for (Index at = graph.row_start[row]; at < graph.row_start[row + 1]; ++at) {
      const auto found = std::ranges::lower_bound(columns, graph.column[at]);
      if (found == columns.end() || *found != graph.column[at]) continue;
      graph.value[at] = values[found - columns.begin()];
    }
  }
  return graph;
}

class Search {
 public:
  Search(const Data& data, const Options& options)
      : options_(&options), job_(options), table_(checked_table(job_, data, options)) {}

  Selection finish() && {
    std::ranges::sort(best_.trials, std::greater(), &Trial::l1);
    Summary& summary = best_.result.summary;
    summary.status = status_;
    summary.iterations = job_.context().monitor.iterations();
    summary.seconds = job_.context().monitor.seconds();
    return std::move(best_);
  }

  void operator()(const ExtendedBic& criterion) {
    job_.require_same({&criterion.gamma, 1}, "the criteria");
    require_nonnegative("gamma", criterion.gamma);
    if (table_.samples() == 0) reject("extended BIC needs the number of samples, n_samples");
    job_.set_time_share(kSearchShare);
    Solver solver(job_, table_, *options_);
    const Problem& problem = solver.problem();
    const double top = solver.largest_penalty();
    const auto n = static_cast<double>(table_.samples());
    const auto p = static_cast<double>(table_.variables());
    const double price = job_.largest(std::log(n) + (4 * criterion.gamma * std::log(p)));
    const double tol = scoring_tol(table_.samples());
    double value = 0;
    WorkingSet refit;
    for (const double l1 : ladder(criterion.penalties, top)) {
      Result result = noted(solver.solve(l1, tol));
      const auto edges = static_cast<double>(result.edges());
      if (result.omega.column != refit.w.column) {
        // A trace of a penalty costs an edge less than its price, and keeps the refit bounded.
        constexpr Index kRefitSteps = 1000;
        refit = {with_values_of(refit.w, result.omega), {}};
        descend(problem, refit, {std::min(l1, top / (2 * std::sqrt(n))), tol, kRefitSteps});
        value = (n * loss(job_, *problem.s, problem.scaling, refit.w.view())) + (price * edges);
      }
      record({l1, edges, value}, std::move(result));
      if (criterion.penalties.empty() && has_turned(best_.trials)) break;
      if (is_out_of_time()) break;
    }
    job_.set_time_share(1);
    solver.start_from(best_.result.omega.view());
    best_.result = noted(solver.solve_last(best_.result.l1));
  }

  void operator()(const CrossValidation& criterion) {
    check(criterion.splits);
    job_.set_time_share(kSearchShare);
    const bool is_open = criterion.penalties.empty();
    // The folds isolate a constant column, and only the last solve would refuse it.
    if (!is_open) measure(job_, table_, options_->standardize, options_->isolate_constant);
    // Only one solver lives at a time, as each may hold S.
    const double top = is_open ? Solver(job_, table_, *options_).largest_penalty() : 0;
    const std::vector<double> penalties = ladder(criterion.penalties, top);
    std::vector<Trial>& mean = best_.trials;
    // The first split finds how far to go. If the mean has not turned by then, all go further.
    for (std::size_t least = is_open ? 0 : penalties.size();; least = mean.size() + kPatience) {
      std::vector<Trial> first = validate(criterion.splits[0], penalties, least);
      if (first.size() <= mean.size()) break;  // Time ran out before it got any further.
      const bool has_all = average_in_the_others(criterion.splits, penalties, first);
      if (has_all || mean.empty()) mean = std::move(first);
      const bool is_at_end = &*std::ranges::min_element(mean, {}, &Trial::value) == &mean.back();
      if (!is_at_end || mean.size() == penalties.size() || is_out_of_time()) break;
    }
    const auto best = std::ranges::min_element(mean, {}, &Trial::value);
    job_.set_time_share(1);
    Solver solver(job_, table_, *options_);
    if (!graphs_.empty()) solver.start_from(graphs_[best - mean.begin()].view());
    best_.result = noted(solver.solve_last(best->l1));
  }

  void operator()(const EdgeCount& criterion) {
    const auto wanted = static_cast<double>(criterion.edges);
    job_.require_same({&wanted, 1}, "the criteria");
    const Index p = table_.variables();
    if (criterion.edges < 0 || criterion.edges > p * (p - 1) / 2) {
      reject("edges is ", criterion.edges, ", but ", p, " variables have from 0 to ",
             p * (p - 1) / 2);
    }
    Solver solver(job_, table_, *options_);
    Trial few;  // These two bracket the wanted count.
    Trial many;
    const auto is_last = [&](double l1) {
      Result result = noted(solver.solve(l1));
      const auto edges = static_cast<double>(result.edges());
      const Trial trial{l1, edges, std::abs(edges - wanted)};
      (edges < wanted ? few : many) = trial;
      record(trial, std::move(result));
      return trial.value <= wanted / 1000 || status_ != Status::kConverged;
    };
    for (const double l1 : ladder({}, solver.largest_penalty())) {
      if (is_last(l1)) return;
      if (many.l1 > 0) break;
    }
    constexpr double kNarrowest = 1e-6;
    while (many.l1 > 0 && few.l1 - many.l1 > kNarrowest * few.l1) {
      const double share = std::clamp((wanted - few.edges) / (many.edges - few.edges), 0.2, 0.8);
      if (is_last(few.l1 + (share * (many.l1 - few.l1)))) return;
    }
  }

 private:
  std::vector<double> ladder(std::vector<double> given, double top) {
    job_.require_same(given, "the penalties");
    for (const double l1 : given) require_nonnegative("l1", l1);
    std::ranges::sort(given, std::greater());
    if (!given.empty()) return given;
    given.push_back(top);
    for (int fall = 0; fall < kMostFalls; ++fall) given.push_back(round_up(given.back() * kFall));
    return given;
  }

  Result noted(Result result) {
    if (status_ == Status::kConverged) status_ = result.summary.status;
    return result;
  }

  bool is_out_of_time() {
    if (!job_.out_of_time()) return false;
    status_ = Status::kTimeLimit;
    return true;
  }

  // Of two penalties that give one graph, the smaller shrinks it less.
  void record(Trial trial, Result result) {
    const auto is_better = [&](const Trial& other) {
      return other.value < trial.value || (other.value == trial.value && trial.edges == 0);
    };
    if (std::ranges::none_of(best_.trials, is_better)) best_.result = std::move(result);
    best_.trials.push_back(trial);
  }

  void check(const std::vector<Split>& splits) {
    std::vector<double> all;
    for (const auto& [train, test] : splits) {
      all.insert(all.end(), train.begin(), train.end());
      all.push_back(-1);
      all.insert(all.end(), test.begin(), test.end());
    }
    job_.require_same(all, "the splits");
    if (table_.covariance() != nullptr) {
      reject("cross-validation needs samples, but X is a covariance matrix");
    }
    if (splits.empty()) reject("cross-validation needs at least one split");
    const auto is_outside = [&](Index row) { return row < 0 || row >= table_.samples(); };
    for (const auto& [train, test] : splits) {
      if (train.size() < 2 || test.empty()) {
        reject("a split trains on ", train.size(), " samples and tests on ", test.size(),
               ", but needs at least 2 and 1");
      }
      if (std::ranges::any_of(train, is_outside) || std::ranges::any_of(test, is_outside)) {
        reject("the samples of a split must be from 0 to ", table_.samples() - 1);
      }
    }
  }

  // Turns the first split's trials into means over all. False if time ran out, with fewer in them.
  bool average_in_the_others(std::span<const Split> splits, std::span<const double> penalties,
                             std::vector<Trial>& mean) {
    for (double count = 2; const Split& split : splits.subspan(1)) {
      if (is_out_of_time()) return false;
      const auto trials = validate(split, penalties.first(mean.size()), mean.size());
      if (trials.size() < mean.size()) return false;
      for (std::size_t at = 0; at < mean.size(); ++at) {
        mean[at].edges += (trials[at].edges - mean[at].edges) / count;
        mean[at].value += (trials[at].value - mean[at].value) / count;
      }
      ++count;
    }
    return true;
  }

  // Goes through at least so many of the penalties, and on until the loss has turned.
  std::vector<Trial> validate(const Split& split, std::span<const double> penalties,
                              std::size_t least) {
    Options options = *options_;
    options.isolate_constant = true;  // A column may vary only among the samples held out.
    Solver solver(job_, table_.only(split.train), options);
    const Scaling& scaling = solver.problem().scaling;
    const auto held_out = make_multiplier(job_, table_.only(split.test), scaling, Form::kAuto);
    std::vector<Trial> trials;
    for (const double l1 : penalties) {
      Result result = noted(solver.solve(l1, scoring_tol(table_.samples())));
      trials.push_back({l1, static_cast<double>(result.edges()),
                        loss(job_, *held_out, scaling, result.omega.view())});
      if (options.controls.time_limit && graphs_.size() < trials.size()) {
        graphs_.push_back(std::move(result.omega));
      }
      if ((trials.size() >= least && has_turned(trials)) || is_out_of_time()) break;
    }
    return trials;
  }

  const Options* options_;
  Job job_;
  Table table_;
  Status status_ = Status::kConverged;
  Selection best_;
  // Under a time limit, a split's graph for each penalty, so that a final fit which is cut short
  // still has edges.
  std::vector<Graph> graphs_;
};

}  // namespace

std::vector<Split> consecutive_folds(std::int64_t samples, int folds) {
  if (folds < 2 || folds > samples) {
    reject("folds is ", folds, ", but must be from 2 to the number of samples, ", samples);
  }
  std::vector<Split> splits(folds);
  for (int fold = 0; fold < folds; ++fold) {
    const Range held = Range{0, samples}.piece(fold, folds);
    for (Index row = 0; row < samples; ++row) {
      const bool is_held = row >= held.begin && row < held.end;
      (is_held ? splits[fold].test : splits[fold].train).push_back(row);
    }
  }
  return splits;
}

Selection select(const Data& data, const Criterion& criterion, const Options& options) {
  Search search(data, options);
  std::visit(search, criterion);
  return std::move(search).finish();
}

}  // namespace longgrain::concord
