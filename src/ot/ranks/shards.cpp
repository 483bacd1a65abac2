#include "ot/ranks/shards.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/scramble.hpp"
#include "comm/together.hpp"
#include "longgrain/base/errors.hpp"
#include "ot/nodes.hpp"
#include "ot/ranks/exchange.hpp"

namespace longgrain::ot {
namespace {

using comm::Reduction;

struct Candidate {
  Node node;
  Node partner;
  double key;
};

std::vector<Candidate> candidates_in(const Shortlists& lists) {
  std::vector<Candidate> all;
  lists.for_each_with_key(
      [&](Node node, Node partner, double key) { all.push_back({node, partner, key}); });
  return all;
}

// Merged on the way up, so that no rank gets more than a few lists for each node.
void merge_on_first(comm::Communicator& ranks, Shortlists& lists) {
  const auto receive = [&](int from) {
    std::vector<Candidate> theirs;
    append_received(ranks, theirs, from);
    for (const auto& [node, partner, key] : theirs) lists.offer(node, partner, key);
  };
  reduce_to_first(ranks, receive, [&](int to) { send_all(ranks, candidates_in(lists), to); });
}

}  // namespace

template <class T>
void Shards<T>::Level::hold(std::unique_ptr<DenseCost<T>> block, std::vector<Node> its_rows) {
  own = std::move(block);
  row_of = std::move(its_rows);
  place_of.assign(rows, -1);
  for (Node place = 0; const Node row : row_of) place_of[row] = place++;
}

template <class T>
std::vector<double> Shards<T>::Level::own_part(std::span<const double> by_row) const {
  std::vector<double> part(row_of.size());
  std::ranges::transform(row_of, part.begin(), [&](Node row) { return by_row[row]; });
  return part;
}

template <class T>
Shards<T>::Shards(comm::Communicator& ranks, std::unique_ptr<DenseCost<T>> own, Index first_row,
                  Index rows, Index columns, Context& context)
    : ranks_(&ranks),
      context_(&context),
      longest_silence_(std::ranges::min(ranks.all_gather(ranks.options().timeout)) / 4) {
  std::vector<Node> own_rows = nodes_in({first_row, first_row + (own ? own->rows() : 0)});
  (levels_[kFinest] = {rows, columns}).hold(std::move(own), std::move(own_rows));
}

template <class T>
void Shards<T>::serve() {
  while (true) {
    Order order;
    share(*ranks_, order);
    if (order.task == Task::kStop) return;
    live_ = order.live;
    try {
      follow(order);
    } catch (const Agreed&) {
      continue;  // Rank 0 has the error, and will say how the solve ends.
    }
  }
}

template <class T>
void Shards<T>::follow(const Order& order) {
  // clang-format off
  switch (order.task) {
    case Task::kRowTransform: row_transform(order.level, {}); break;
    case Task::kColumnTransform: column_transform(order.level, {}); break;
    case Task::kShortlist: shortlist(order.level, {}, {}); break;
    case Task::kListBelow: list_below(order.level, {}); break;
    case Task::kEntries: entries(order.level, {}); break;
    case Task::kAddLevel: add_level(order.level, {}, {}); break;
    case Task::kStartPlan: start_plan({}); break;
    case Task::kStepPlan: step_plan(0, {}, {}); break;
    case Task::kSupport: support(0); break;
    default: break;
  }
  // clang-format on
}

template <class T>
void Shards<T>::dismiss() {
  begin(Task::kStop);
}

template <class T>
void Shards<T>::keep_alive() {
  const std::chrono::duration<double> quiet = std::chrono::steady_clock::now() - ordered_at_;
  if (busy_ || quiet.count() < longest_silence_) return;
  begin(Task::kWait);
  busy_ = false;
}

template <class T>
auto Shards<T>::begin(Task task, int level) -> Level& {
  busy_ = true;
  if (ranks_->rank() == 0) {
    Order order{live_, level, task};
    share(*ranks_, order);
    ordered_at_ = std::chrono::steady_clock::now();
  }
  std::erase_if(levels_, [this](const auto& entry) { return ((live_ >> entry.first) & 1U) == 0; });
  return levels_.at(level);
}

template <class T>
void Shards<T>::work(const Level& level, const std::function<void(const DenseCost<T>&)>& task) {
  agree([&] {
    if (level.own) task(*level.own);
  });
}

// For the part of an order that may run out of memory. That leaves the ranks in step.
template <class T>
void Shards<T>::agree(const std::function<void()>& task) {
  try {
    comm::together(*ranks_, task);
  } catch (const OutOfMemory&) {
    busy_ = false;
    if (ranks_->rank() == 0) throw;
    throw Agreed();
  }
}

template <class T>
std::vector<double> Shards<T>::row_transform(int level, std::vector<double> v) {
  const Level& at = begin(Task::kRowTransform, level);
  share(*ranks_, v);
  std::vector<double> u(at.rows, kInfinity);
  work(at, [&](const DenseCost<T>& own) {
    for (Index place = 0; const double least : ot::row_transform(own, v, *context_)) {
      u[at.row_of[place++]] = least;
    }
  });
  ranks_->all_reduce(u, Reduction::kMin);
  return end(std::move(u));
}

template <class T>
std::vector<double> Shards<T>::column_transform(int level, std::vector<double> u) {
  const Level& at = begin(Task::kColumnTransform, level);
  share(*ranks_, u);
  std::vector<double> v(at.columns, kInfinity);
  work(at,
       [&](const DenseCost<T>& own) { v = ot::column_transform(own, at.own_part(u), *context_); });
  ranks_->all_reduce(v, Reduction::kMin);
  return end(std::move(v));
}

template <class T>
Shortlisted Shards<T>::shortlist(int level, Potentials potentials, PricingRequest request) {
  const Level& at = begin(Task::kShortlist, level);
  struct Terms {
    int per_row, per_column;
    double jitter;
    std::uint64_t seed;
    double limit;
  } terms{request.per_row, request.per_column, request.jitter, request.seed, request.limit};
  share(*ranks_, terms);
  share(*ranks_, request.column_limits);
  share(*ranks_, potentials.u);
  share(*ranks_, potentials.v);
  Shortlisted all{{std::vector<double>(at.rows, terms.limit), terms.per_row},
                  {request.column_limits, terms.per_column},
                  std::vector<double>(at.rows, kInfinity)};
  work(at, [&](const DenseCost<T>& own) {
    const Shortlisted part = ot::shortlist(
        own, {at.own_part(potentials.u), std::move(potentials.v)},
        {terms.per_row, terms.per_column, terms.jitter, scramble(terms.seed) + at.row_of.front(),
         terms.limit, std::move(request.column_limits)},
        *context_);
    part.rows.for_each_with_key(
        [&](Node i, Node j, double key) { all.rows.offer(at.row_of[i], j, key); });
    part.columns.for_each_with_key(
        [&](Node j, Node i, double key) { all.columns.offer(j, at.row_of[i], key); });
    for (Index place = 0; const Node row : at.row_of)
      all.row_transform[row] = part.row_transform[place++];
  });
  merge_on_first(*ranks_, all.rows);
  merge_on_first(*ranks_, all.columns);
  ranks_->all_reduce(all.row_transform, Reduction::kMin);
  return end(std::move(all));
}

template <class T>
std::vector<Arc> Shards<T>::list_below(int level, Potentials potentials) {
  const Level& at = begin(Task::kListBelow, level);
  share(*ranks_, potentials.u);
  share(*ranks_, potentials.v);
  std::vector<Arc> arcs;
  work(at, [&](const DenseCost<T>& own) {
    const ListedPairs listed =
        ot::list_below(own, at.own_part(potentials.u), potentials.v, *context_);
    arcs.reserve(listed.size());
    for (Index place = 0; const Node row : at.row_of) {
      const auto [columns, costs] = listed.row(place++);
      for (std::size_t k = 0; k < columns.size(); ++k) arcs.push_back({row, columns[k], costs[k]});
    }
  });
  // Rank 0 must be able to hold them all before any is sent.
  std::array<std::int64_t, 1> total{std::ssize(arcs)};
  ranks_->all_reduce(total);
  agree([&] {
    if (ranks_->rank() == 0) require_support_memory(total[0]);
  });
  return end(collect(*ranks_, std::move(arcs)));
}

template <class T>
std::vector<double> Shards<T>::entries(int level, std::vector<Pair> pairs) {
  const Level& at = begin(Task::kEntries, level);
  share(*ranks_, pairs);
  std::vector<double> values(pairs.size(), kInfinity);
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    const Node place = at.place_of[pairs[k].row];
    if (place >= 0) values[k] = at.own->matrix()(place, pairs[k].column);
  }
  ranks_->all_reduce(values, Reduction::kMin);
  return end(std::move(values));
}

template <class T>
int Shards<T>::add_level(int parent, std::vector<Node> rows, std::vector<Node> columns) {
  const Level& at = begin(Task::kAddLevel, parent);
  share(*ranks_, rows);
  share(*ranks_, columns);
  std::vector<Node> places;
  std::vector<Node> own_rows;
  for (Node row = 0; row < std::ssize(rows); ++row) {
    if (at.place_of[rows[row]] < 0) continue;
    places.push_back(at.place_of[rows[row]]);
    own_rows.push_back(row);
  }
  std::unique_ptr<DenseCost<T>> block;
  work(at, [&](const DenseCost<T>& own) {
    if (!places.empty()) block = own.subset(places, columns, *context_);
  });
  const int level = std::countr_one(live_);  // Each is a fraction of the last, so there are few.
  live_ |= std::uint64_t{1} << level;
  (levels_[level] = {std::ssize(rows), std::ssize(columns)})
      .hold(std::move(block), std::move(own_rows));
  return end(level);
}

template <class T>
void Shards<T>::start_plan(std::vector<Arc> plan) {
  const Level& at = begin(Task::kStartPlan);
  share(*ranks_, plan);
  for (Arc& arc : plan) arc.row = at.place_of[arc.row];
  std::erase_if(plan, [](const Arc& arc) { return arc.row < 0; });
  work(at, [&](const DenseCost<T>& own) {
    plan_ = std::make_unique<DensePlan<T>>(own, *context_);
    plan_->add(plan);
  });
  busy_ = false;
}

template <class T>
std::vector<T> Shards<T>::step_plan(T rho, std::span<const double> u, std::span<const double> v) {
  const Level& at = begin(Task::kStepPlan);
  std::vector<double> given(at.rows + at.columns + 1, rho);
  std::ranges::copy(v, std::ranges::copy(u, given.begin()).out);
  ranks_->broadcast(given, 0);
  std::vector<T> sums(at.rows + at.columns);
  if (plan_) {
    const std::span<const double> all(given);
    plan_->step(static_cast<T>(given.back()), all.subspan(at.row_of.front(), at.row_of.size()),
                all.subspan(at.rows, at.columns));
    std::ranges::copy(plan_->row_sums(), sums.begin() + at.row_of.front());
    std::ranges::copy(plan_->column_sums(), sums.begin() + at.rows);
  }
  ranks_->all_reduce(sums);
  return end(std::move(sums));
}

template <class T>
std::vector<Arc> Shards<T>::support(Index most) {
  const Level& at = begin(Task::kSupport);
  share(*ranks_, most);
  std::vector<Arc> arcs;
  // Some room for a block whose rows ship to more than their share of the columns.
  work(at, [&](const DenseCost<T>& own) {
    arcs = plan_->support(std::min(most, ((most / at.rows) * own.rows()) + (2 * at.columns)));
  });
  for (Arc& arc : arcs) arc.row = at.row_of[arc.row];
  return end(collect(*ranks_, std::move(arcs)));
}

template class Shards<float>;
template class Shards<double>;

}  // namespace longgrain::ot
