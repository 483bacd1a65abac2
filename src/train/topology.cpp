#include "longgrain/train/topology.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "train/tables.hpp"

namespace longgrain::train {
namespace {

constexpr std::array<std::string_view, 5> kNames{"complete", "ring", "exponential", "aer",
                                                 "matrices"};

void check_workers(Index workers, int most) {
  if (workers < 1 || workers > most) {
    reject("the topology has ", workers, " workers, but must have from 1 to ", most);
  }
}

std::vector<int> each_alone(Index workers, int most) {
  check_workers(workers, most);
  std::vector<int> nodes(workers);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

Lists ranks_by_node(std::span<const int> nodes) {
  std::vector<int> order = each_alone(std::ssize(nodes), Topology::kMaxWorkers);
  std::ranges::sort(order, {}, [&](int rank) { return std::pair(nodes[rank], rank); });
  Lists lists;
  for (const int rank : order) {
    if (!lists.ranks.empty() && nodes[rank] != nodes[lists.ranks.back()]) lists.close();
    lists.ranks.push_back(rank);
  }
  lists.close();
  return lists;
}

}  // namespace

std::string_view to_string(TopologyKind kind) { return kNames.at(static_cast<int>(kind)); }

TopologyKind parse_topology(std::string_view name) {
  for (int kind = 0; kind < static_cast<int>(TopologyKind::kMatrices); ++kind) {
    if (name == kNames.at(kind)) return static_cast<TopologyKind>(kind);
  }
  reject("topology is '", name, "', but must be 'complete', 'ring', 'exponential' or 'aer'");
}

Phase Phase::of_groups(Lists groups) {
  Phase phase;
  phase.group_of.resize(groups.ranks.size());
  for (int group = 0; group < groups.size(); ++group) {
    for (const int rank : groups[group]) phase.group_of[rank] = group;
  }
  phase.groups = std::move(groups);
  return phase;
}

void Phase::mix(std::vector<double>& values) const {
  if (grouped()) {
    for (int group = 0; group < groups.size(); ++group) {
      double sum = 0;
      for (const int rank : groups[group]) sum += values[rank];
      const double mean = sum / static_cast<double>(groups[group].size());
      for (const int rank : groups[group]) values[rank] = mean;
    }
    return;
  }
  const std::vector<double> old = values;
  for (int rank = 0; rank < sources.size(); ++rank) {
    for (int entry = sources.starts[rank]; entry < sources.starts[rank + 1]; ++entry) {
      values[rank] += weights[entry] * (old[sources.ranks[entry]] - old[rank]);
    }
  }
}

void Phase::mix_transposed(std::vector<double>& values) const {
  if (grouped()) {
    mix(values);
    return;
  }
  const std::vector<double> old = values;
  for (int rank = 0; rank < sources.size(); ++rank) {
    for (int entry = sources.starts[rank]; entry < sources.starts[rank + 1]; ++entry) {
      values[sources.ranks[entry]] += weights[entry] * old[rank];
      values[rank] -= weights[entry] * old[rank];
    }
  }
}

const Phase& Topology::Tables::at(Index step) const {
  if (step < 0) reject("step is ", step, ", but must be at least 0");
  return phases[step % std::ssize(phases)];
}

Topology::Topology(TopologyKind kind, std::span<const int> nodes)
    : tables_(std::make_shared<Tables>(Tables{kind, static_cast<int>(nodes.size()),
                                              named_phases(kind, ranks_by_node(nodes))})) {}

Topology::Topology(TopologyKind kind, int workers)
    : Topology(kind, each_alone(workers, kMaxWorkers)) {}

Topology::Topology(std::span<const MatrixView<double>> matrices, std::span<const int> nodes) {
  if (matrices.empty()) reject("topology is empty, but must hold at least one mixing matrix");
  const Index workers = nodes.empty() ? matrices[0].rows : std::ssize(nodes);
  const std::vector<int> alone = each_alone(workers, kMaxMatrixWorkers);
  const Lists by_node = ranks_by_node(nodes.empty() ? alone : nodes);
  tables_ = std::make_shared<Tables>(
      Tables{TopologyKind::kMatrices, static_cast<int>(workers), matrix_phases(matrices, by_node)});
}

TopologyKind Topology::kind() const { return tables_->kind; }
int Topology::workers() const { return tables_->workers; }
int Topology::period() const { return static_cast<int>(tables_->phases.size()); }

Exchange Topology::exchange(std::int64_t step, int rank) const {
  if (rank < 0 || rank >= workers()) {
    reject("rank is ", rank, ", but must be from 0 to ", workers() - 1);
  }
  const Phase& phase = tables_->at(step);
  Exchange exchange;
  if (phase.grouped()) {
    const auto group = phase.groups[phase.group_of[rank]];
    exchange.group.assign(group.begin(), group.end());
    exchange.sends_to = exchange.group;
    std::erase(exchange.sends_to, rank);
    exchange.receives_from = exchange.sends_to;
    exchange.own_weight = 1 / static_cast<double>(group.size());
    exchange.weights.assign(group.size() - 1, exchange.own_weight);
    return exchange;
  }
  exchange.sends_to.assign(phase.targets[rank].begin(), phase.targets[rank].end());
  exchange.receives_from.assign(phase.sources[rank].begin(), phase.sources[rank].end());
  exchange.weights.assign(phase.weights.begin() + phase.sources.starts[rank],
                          phase.weights.begin() + phase.sources.starts[rank + 1]);
  exchange.own_weight = 1 - std::accumulate(exchange.weights.begin(), exchange.weights.end(), 0.0);
  return exchange;
}

std::vector<std::vector<int>> Topology::groups(std::int64_t step) const {
  const Lists& lists = tables_->at(step).groups;
  std::vector<std::vector<int>> groups;
  groups.reserve(lists.size());
  for (int group = 0; group < lists.size(); ++group) {
    groups.emplace_back(lists[group].begin(), lists[group].end());
  }
  return groups;
}

std::vector<double> Topology::mix(std::int64_t step, std::span<const double> values) const {
  if (std::ssize(values) != workers()) {
    reject("values has ", values.size(), " entries, but there are ", workers(), " workers");
  }
  std::vector<double> mixed(values.begin(), values.end());
  tables_->at(step).mix(mixed);
  return mixed;
}

std::vector<double> Topology::matrix(std::int64_t step) const {
  const Index count = workers();
  if (count > kMaxMatrixWorkers) {
    reject("a dense matrix is for at most ", kMaxMatrixWorkers, " workers, but there are ", count);
  }
  std::vector<double> matrix(count * count);
  for (int rank = 0; rank < count; ++rank) {
    const Exchange row = exchange(step, rank);
    matrix[(rank * count) + rank] = row.own_weight;
    for (Index k = 0; k < std::ssize(row.weights); ++k) {
      matrix[(rank * count) + row.receives_from[k]] = row.weights[k];
    }
  }
  return matrix;
}

}  // namespace longgrain::train
