#include "sgd/cut/terms.hpp"

#include <cmath>
#include <limits>

#include "base/resources.hpp"
#include "sgd/cut/simplex.hpp"

namespace longgrain::sgd::cut {
namespace {

// A term for each edge with a free end. A terminal is no variable, so its many edges never
// conflict.
class EdgeTerms final : public Terms {
 public:
  EdgeTerms(const Graph& graph, const Labels& fixed, Label terminals) : terminals_(terminals) {
    terms_.reserve(graph.edges.size());
    for (auto [u, v, weight] : graph.edges) {
      if (fixed[u] != kFree) std::swap(u, v);
      if (fixed[u] != kFree) {
        constant += weight;
        continue;
      }
      terms_.push_back({u, fixed[v] == kFree ? v : ~fixed[v], weight});
      unit = std::max(unit, weight);
    }
    for (Edge& term : terms_) {
      constant -= term.weight / 2;
      term.weight = term.weight / unit / 2;
      degrees += term.weight * (term.v < 0 ? 2 : 4);
    }
  }

  [[nodiscard]] Index size() const override { return std::ssize(terms_); }
  [[nodiscard]] int width() const override { return terminals_; }

  void variables(Index term, std::vector<Index>& out) const override {
    out.push_back(terms_[term].u);
    if (terms_[term].v >= 0) out.push_back(terms_[term].v);
  }

  // The simplex is bounded, so SGD cannot diverge. With 1 added to each distance, the engine never
  // takes its noise for that, even where the cut is far lighter than the graph.
  [[nodiscard]] double value(Index term, std::span<const double> x) const override {
    double distance = 1;
    for (Label k = 0; k < terminals_; ++k) distance += std::abs(difference(terms_[term], x, k));
    return terms_[term].weight * distance;
  }

  void gradient(Index term, std::span<const double> x, std::span<double> out) const override {
    const Edge& edge = terms_[term];
    for (Label k = 0; k < terminals_; ++k) {
      const double apart = difference(edge, x, k);
      out[k] = apart == 0 ? 0 : std::copysign(edge.weight, apart);
      if (edge.v >= 0) out[terminals_ + k] = -out[k];
    }
  }

  void project(Index /*variable*/, std::span<double> block) const override {
    project_on_simplex(block);
  }

  // The cut is `constant` + `unit` times the sum of the terms, which therefore cannot overflow.
  double constant = 0;
  double unit = 0;
  double degrees = 0;  // The weight at each free node, summed, in that unit.

 private:
  [[nodiscard]] double difference(const Edge& edge, std::span<const double> x, Label k) const {
    if (edge.v >= 0) return x[k] - x[terminals_ + k];
    return k == ~edge.v ? x[k] - 1 : x[k];
  }

  Label terminals_;
  std::vector<Edge> terms_;  // A negative v is the complement of a terminal's label.
};

// The terminal whose edges weigh most.
Label heaviest_terminal(const Graph& graph, const Labels& fixed, Label terminals) {
  std::vector<double> weights(terminals);
  for (const auto [u, v, weight] : graph.edges) {
    if (fixed[u] == fixed[v]) continue;
    if (fixed[u] != kFree) weights[fixed[u]] += weight;
    if (fixed[v] != kFree) weights[fixed[v]] += weight;
  }
  return nearest_vertex(weights);
}

// Each node takes its largest share if that is above a threshold, and otherwise joins the heaviest
// terminal. Threshold 0 alone would cut every edge where x is nearly flat but noisy.
Labels round_by_thresholds(const Graph& graph, const Labels& fixed, Label terminals,
                           std::span<const double> x, Monitor& monitor) {
  const Label heaviest = heaviest_terminal(graph, fixed, terminals);
  Labels best;
  double least = std::numeric_limits<double>::infinity();
  for (const double threshold : {1.0, 0.9, 0.75, 0.6, 0.0}) {
    Labels labels = fixed;
    for (Index node = 0; node < graph.nodes; ++node) {
      monitor.poll_every(kTurnsPerPoll, node);
      if (fixed[node] != kFree) continue;
      const auto shares = x.subspan(node * terminals, terminals);
      const Label largest = nearest_vertex(shares);
      labels[node] = shares[largest] > threshold ? largest : heaviest;
    }
    if (const double weight = cut_weight(graph.edges, labels); weight < least) {
      least = weight;
      best = std::move(labels);
    }
  }
  return best;
}

}  // namespace

Labels descend_and_round(const Graph& graph, const Labels& fixed, Label terminals, Options options,
                         Monitor& monitor, Report& report) {
  const Index size = Index{graph.nodes} * terminals;
  require_memory(24.0 * static_cast<double>(size), "SGD for this many terminals",
                 "set epochs to 0");
  const EdgeTerms terms(graph, fixed, terminals);
  std::vector<double> x(size, 1.0 / terminals);
  if (terms.size() == 0) return round_by_thresholds(graph, fixed, terminals, x, monitor);
  // Trials cannot find a step, since every term starts at a kink, from which any move is uphill.
  // With this one, an epoch can carry a typical node a quarter of the way to a vertex.
  const auto free_nodes = static_cast<double>(std::ranges::count(fixed, kFree));
  options.step = options.step ? *options.step * terms.unit : free_nodes / terms.degrees / 2;
  options.tol = 0;
  report = minimize(terms, x, options);
  report.step = *options.step / terms.unit;
  for (Checkpoint& point : report.history) {
    point.objective = terms.constant + (terms.unit * point.objective);
  }
  return round_by_thresholds(graph, fixed, terminals, x, monitor);
}

}  // namespace longgrain::sgd::cut
