// A cost matrix whose rows lie on several ranks, and its coarser levels. Rank 0 runs the solver and
// calls the methods here. Each call reaches the other ranks as an order, on which they run the same
// method, so a pass over C runs on all blocks at once and only vectors travel.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "longgrain/comm/communicator.hpp"
#include "ot/cost/dense_cost.hpp"
#include "ot/cost/passes.hpp"
#include "ot/drot/dense_plan.hpp"

namespace longgrain::ot {

template <class T>
class Shards {
 public:
  static constexpr int kFinest = 0;

  // Collective. `own` holds the rows from `first_row` on, of `rows` in all. It is null if this rank
  // has none. `context` is for this rank's share of a pass, and must have no callbacks.
  Shards(comm::Communicator& ranks, std::unique_ptr<DenseCost<T>> own, Index first_row, Index rows,
         Index columns, Context& context);

  // On the ranks after the first: follows orders until it is dismissed.
  void serve();

  // The rest is for rank 0.
  void dismiss();
  // False if an error has cut an order short, after which the ranks cannot talk.
  [[nodiscard]] bool in_step() const { return !busy_; }
  // To be called often, so that the others' waits do not time out while rank 0 works alone.
  void keep_alive();

  std::vector<double> row_transform(int level, std::vector<double> v);
  std::vector<double> column_transform(int level, std::vector<double> u);
  Shortlisted shortlist(int level, Potentials potentials, PricingRequest request);
  std::vector<Arc> list_below(int level, Potentials potentials);    // A row's arcs stay together.
  std::vector<double> entries(int level, std::vector<Pair> pairs);  // With no offset taken out.

  int add_level(int parent, std::vector<Node> rows, std::vector<Node> columns);
  void drop_level(int level) { live_ &= ~(std::uint64_t{1} << level); }  // With the next order.

  // Dense DROT on the finest level. A step gives the row sums, and then the column sums.
  void start_plan(std::vector<Arc> plan);
  std::vector<T> step_plan(T rho, std::span<const double> u, std::span<const double> v);
  std::vector<Arc> support(Index most);

 private:
  enum class Task : std::uint8_t {
    kWait,
    kStop,
    kRowTransform,
    kColumnTransform,
    kShortlist,
    kListBelow,
    kEntries,
    kAddLevel,
    kStartPlan,
    kStepPlan,
    kSupport,
  };

  struct Order {
    std::uint64_t live = 0;  // A bit for each level that is still in use.
    std::int32_t level = 0;
    Task task = Task::kWait;
  };

  struct Level {
    Index rows = 0;
    Index columns = 0;
    std::unique_ptr<DenseCost<T>> own;
    std::vector<Node> row_of;    // For each row of `own`, its number in the level.
    std::vector<Node> place_of;  // The reverse, or -1.

    void hold(std::unique_ptr<DenseCost<T>> block, std::vector<Node> its_rows);
    [[nodiscard]] std::vector<double> own_part(std::span<const double> by_row) const;
  };

  // An error that every rank has heard of.
  struct Agreed : std::exception {};

  Level& begin(Task task, int level = kFinest);
  void work(const Level& level, const std::function<void(const DenseCost<T>&)>& task);
  void agree(const std::function<void()>& task);
  auto end(auto result) {
    busy_ = false;
    return result;
  }
  void follow(const Order& order);

  comm::Communicator* ranks_;
  Context* context_;
  double longest_silence_;  // Seconds. Well under the shortest timeout of any rank.
  std::map<int, Level> levels_;
  std::uint64_t live_ = 1;
  std::unique_ptr<DensePlan<T>> plan_;
  bool busy_ = false;
  std::chrono::steady_clock::time_point ordered_at_ = std::chrono::steady_clock::now();
};

}  // namespace longgrain::ot
