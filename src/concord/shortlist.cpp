#include "concord/shortlist.hpp"

#include <cmath>
#include <limits>
#include <tuple>

namespace longgrain::concord {
namespace {

constexpr Index kFewestPlaces = 16;
constexpr Index kRun = 32;

bool more_urgent(const Candidate& left, const Candidate& right) {
  return std::tie(left.urgency, left.column) > std::tie(right.urgency, right.column);
}

// With no early exit, so that it vectorises.
template <class T>
bool any_reaches(const T* values, T threshold) {
  T count = 0;
  constexpr Index kLanes = 8;
  T counts[kLanes] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (Index at = 0; at < kRun; at += kLanes) {
    for (Index lane = 0; lane < kLanes; ++lane) {
      counts[lane] += std::abs(values[at + lane]) >= threshold ? T{1} : T{0};
    }
  }
  for (const T lane : counts) count += lane;
  return count > 0;
}

double largest_in(std::span<const double> values, Range range) {
  return values.empty() ? 0 : std::ranges::max(values.subspan(range.begin, range.size()));
}

}  // namespace

Shortlist::Shortlist(GraphView members, const Weights& weights, double floor)
    : members_(members),
      weights_(&weights),
      floors_(members.rows, std::max(floor, std::numeric_limits<double>::min())),
      heaps_(members.rows) {}

template <class T>
void Shortlist::sift(const Tile<T>& tile, std::vector<Candidate>& found) const {
  const Range columns = tile.columns;
  const double lowest = std::ranges::min(std::span(floors_).subspan(columns.begin, columns.size()));
  const double most_slack = largest_in(tile.slack, columns);
  const double most_length = largest_in(tile.length, columns);
  const bool rounded = !tile.slack.empty();
  for (Index i = tile.rows.begin; i < tile.rows.end; ++i) {
    const T* line = tile.values + ((i - tile.rows.begin) * tile.stride);
    const double slack = largest_in(tile.slack, {i, i + 1});
    const double length = largest_in(tile.length, {i, i + 1});
    const double least = weights_->are_uniform() ? std::min(floors_[i], lowest) : 0;
    const double reach = (least / tile.unit) - (slack * most_length) - (length * most_slack);
    const auto threshold =
        static_cast<T>(std::clamp<double>(reach * (1 - 1e-6), 0, std::numeric_limits<T>::max()));
    for (Index first = std::max(columns.begin, i + 1); first < columns.end; first += kRun) {
      const Index end = std::min(first + kRun, columns.end);
      if (end - first == kRun && !any_reaches(line + (first - columns.begin), threshold)) continue;
      for (Index j = first; j < end; ++j) {
        double size = std::abs(line[j - columns.begin]);
        if (size < threshold) continue;
        if (rounded) size += (slack * tile.length[j]) + (length * tile.slack[j]);
        const double urgency = size * tile.unit / (*weights_)(i, j);  // 0 / 0 reaches no floor.
        if (urgency >= std::min(floors_[i], floors_[j]) && !is_member(i, j)) {
          found.push_back({urgency, static_cast<std::int32_t>(i), static_cast<std::int32_t>(j)});
        }
      }
    }
  }
}

template void Shortlist::sift(const Tile<float>&, std::vector<Candidate>&) const;
template void Shortlist::sift(const Tile<double>&, std::vector<Candidate>&) const;

void Shortlist::scan(Context& context, const Tile<double>& tile) {
  const int parts = context.parts_for_pass(tile.rows.size(), tile.columns.size());
  std::vector<std::vector<Candidate>> found(parts);
  context.team.run(parts, [&](int part) {
    Tile<double> band = tile;
    band.rows = tile.rows.piece(part, parts);
    band.values += (band.rows.begin - tile.rows.begin) * tile.stride;
    std::vector<Candidate> own;
    sift(band, own);
    found[part] = std::move(own);
  });
  for (const auto& part : found) take(part);
}

bool Shortlist::is_member(Index row, Index column) const {
  const auto first = members_.column.begin();
  return std::binary_search(first + members_.row_start[row], first + members_.row_start[row + 1],
                            column);
}

void Shortlist::take(std::span<const Candidate> found) {
  for (const Candidate& pair : found) {
    offer(pair);
    offer({pair.urgency, pair.column, pair.row});
  }
}

void Shortlist::offer(Candidate candidate) {
  const Index row = candidate.row;
  if (candidate.urgency < floors_[row]) return;
  // A row may double in each round, so that a hub needs few.
  const Index places =
      std::max<Index>(kFewestPlaces, members_.row_start[row + 1] - members_.row_start[row]);
  std::vector<Candidate>& heap = heaps_[row];
  if (std::ssize(heap) == places) {
    if (!more_urgent(candidate, heap.front())) return;
    std::ranges::pop_heap(heap, more_urgent);
    heap.pop_back();
  }
  heap.push_back(candidate);
  std::ranges::push_heap(heap, more_urgent);
  if (std::ssize(heap) == places) floors_[row] = heap.front().urgency;
}

std::vector<Candidate> Shortlist::listed() const {
  std::vector<Candidate> pairs;
  for (const auto& heap : heaps_) {
    for (const auto& [urgency, row, column] : heap) {
      pairs.push_back({urgency, std::min(row, column), std::max(row, column)});
    }
  }
  const auto place = [](const Candidate& pair) { return (Index{pair.row} << 32) + pair.column; };
  std::ranges::sort(pairs, {}, place);
  pairs.erase(std::ranges::unique(pairs, {}, place).begin(), pairs.end());
  return pairs;
}

std::vector<Candidate> Shortlist::merge(Job& job) {
  if (job.size() == 1) return listed();
  comm::Communicator& group = job.communicator();
  std::vector<Candidate> pairs;
  std::size_t count = 0;
  // Up a tree, so that no message is longer than one list.
  for (int gap = 1; gap < group.size() && group.rank() % gap == 0; gap *= 2) {
    if (group.rank() % (2 * gap) != 0) {
      pairs = listed();
      count = pairs.size();
      group.send(std::span(&count, 1), group.rank() - gap).wait();
      group.send(pairs, group.rank() - gap).wait();
    } else if (group.rank() + gap < group.size()) {
      group.receive(std::span(&count, 1), group.rank() + gap).wait();
      pairs.resize(count);
      group.receive(pairs, group.rank() + gap).wait();
      take(pairs);
    }
  }
  if (group.rank() == 0) pairs = listed();
  count = pairs.size();
  group.broadcast(std::span(&count, 1), 0);
  pairs.resize(count);
  group.broadcast(pairs, 0);
  return pairs;
}

}  // namespace longgrain::concord
