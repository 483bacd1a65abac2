#include "ot/exact/auction.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ot/cost_scale.hpp"
#include "ot/exact/near_columns.hpp"
#include "ot/exact/near_paths.hpp"

namespace longgrain::ot {
namespace {

// A bid lowers a column's potential until its row would prefer another by eps. So each matched row
// is within eps of its least slack.
class Auction {
 public:
  Auction(PartialMatching& matching, NearColumns& near) : matching_(&matching), near_(&near) {}

  // With no bids: each row takes a free column of least slack, if it lists one.
  void take_free_columns() {
    for (Node row = 0; row < matching_->size(); ++row) {
      const auto [columns, costs] = near_->list(row);
      const double best = choice_of(row).best;
      const auto is_open = [&](std::size_t at) {
        return costs[at] - matching_->v[columns[at]] == best &&
               matching_->row_of[columns[at]] == PartialMatching::kFree;
      };
      std::size_t at = 0;
      while (at < columns.size() && !is_open(at)) ++at;
      if (at == columns.size()) {
        free_rows_.push_back(row);
      } else {
        matching_->pair(row, columns[at], costs[at]);
      }
    }
  }

  // Frees the rows that are more than eps from their least slack.
  void release(double eps) {
    free_rows_.clear();
    for (Node row = 0; row < matching_->size(); ++row) {
      Node& column = matching_->column_of[row];
      if (column != PartialMatching::kFree) {
        if (is_within(row, eps)) continue;
        matching_->row_of[std::exchange(column, PartialMatching::kFree)] = PartialMatching::kFree;
      }
      free_rows_.push_back(row);
    }
  }

  // Each free row bids once. False if one has no column that it could take.
  bool bid_in_turn(double eps) {
    outbid_.clear();
    for (const Node row : free_rows_) {
      if (!bid(row, eps)) return false;
    }
    bids_ += std::ssize(free_rows_);
    std::swap(free_rows_, outbid_);
    return true;
  }

  [[nodiscard]] const std::vector<Node>& free_rows() const { return free_rows_; }
  [[nodiscard]] Index bids() const { return bids_; }

 private:
  struct Choice {
    double best = kInfinity;
    double second = kInfinity;
    std::size_t place = 0;
  };

  [[nodiscard]] Choice choice_of(Node row) const {
    const auto [columns, costs] = near_->list(row);
    Choice choice;
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const double slack = costs[at] - matching_->v[columns[at]];
      choice.place = slack < choice.best ? at : choice.place;
      choice.second = std::min(choice.second, std::max(choice.best, slack));
      choice.best = std::min(choice.best, slack);
    }
    return choice;
  }

  bool is_within(Node row, double eps) {
    const double enough = matching_->slack_of(row) - eps;
    const double best = choice_of(row).best;
    if (best < enough) return false;
    if (near_->floor(row) >= enough) return true;
    near_->renew(row, matching_->v, best);
    return std::min(choice_of(row).best, near_->floor(row)) >= enough;
  }

  bool bid(Node row, double eps) {
    Choice choice = choice_of(row);
    if (choice.best > near_->floor(row) + (eps / 2)) {
      near_->renew(row, matching_->v, choice.best);
      choice = choice_of(row);
    }
    if (choice.best >= kLargestCost) return false;
    const auto [columns, costs] = near_->list(row);
    const Node column = columns[choice.place];
    matching_->v[column] -= (std::min(choice.second, near_->floor(row)) - choice.best) + eps;
    const Node loser = matching_->row_of[column];
    matching_->pair(row, column, costs[choice.place]);
    if (loser != PartialMatching::kFree) {
      matching_->column_of[loser] = PartialMatching::kFree;
      outbid_.push_back(loser);
    }
    return true;
  }

  PartialMatching* matching_;
  NearColumns* near_;
  std::vector<Node> free_rows_;
  std::vector<Node> outbid_;
  Index bids_ = 0;
};

// Values of eps are in units of the cost scale, and work in passes over the matrix.
struct Schedule {
  int list_length;
  double first_eps;
  double least_whole_eps;  // Under this, a phase leaves its last few rows, which would bid longest.
  double most_renewing;    // In the bids. More shows that the start was a poor one.
  double most_work;
};

// Coarse potentials have errors of long range, which only large steps mend cheaply.
constexpr Schedule kFromMinima{14, 0.25, 1, 3, 16};
constexpr Schedule kFromCoarse{24, 3, 0.1, 32, 32};

class Matcher {
 public:
  Matcher(const Problem& problem, Potentials potentials, const Schedule& schedule, Context& context)
      : schedule_(schedule),
        monitor_(&context.monitor),
        scale_(probe_scale(problem, potentials, context)),
        near_(*problem.cost, potentials, scale_, schedule.list_length, context),
        matching_(PartialMatching::empty(std::move(potentials.v))),
        auction_(matching_, near_),
        paths_(matching_, near_) {}

  std::optional<PartialMatching> run(const GoodEnough& good_enough) && {
    constexpr double kLastEps = 0.001;
    constexpr double kRatio = 6;
    auction_.take_free_columns();
    // Where nearly all rows find a column at once, as among ties, bids would only disturb them.
    const bool nearly_done = std::ssize(auction_.free_rows()) <= matching_.size() / 8;
    double eps = nearly_done ? 0 : schedule_.first_eps;
    while (eps > kLastEps) {
      if (!run_phase(eps)) return std::nullopt;
      if (auction_.free_rows().empty() && good_enough && good_enough(matching_)) {
        return std::move(matching_);
      }
      eps /= kRatio;
    }
    if (!follow_paths()) return std::nullopt;
    return std::move(matching_);
  }

 private:
  bool run_phase(double eps) {
    const Index left = eps < schedule_.least_whole_eps ? matching_.size() / 100 : 0;
    auction_.release(eps * scale_);
    while (std::ssize(auction_.free_rows()) > left) {
      if (passes(near_.work()) > schedule_.most_renewing || is_spent()) return false;
      if (!auction_.bid_in_turn(eps * scale_)) return false;
    }
    return !monitor_->exhausted();
  }

  bool follow_paths() {
    constexpr double kLongestPath = 4096;
    auction_.release(0);
    return std::ranges::all_of(auction_.free_rows(), [&](Node row) {
      return !is_spent() && !monitor_->exhausted() && paths_.augment(row, kLongestPath * scale_);
    });
  }

  [[nodiscard]] bool is_spent() const {
    constexpr Index kEntriesPerList = 128;  // Those of a row that take as long to read.
    const Index lists = auction_.bids() + paths_.visits();
    return passes(near_.work() + (lists * kEntriesPerList)) > schedule_.most_work;
  }

  [[nodiscard]] double passes(Index entries) const {
    return static_cast<double>(entries) / static_cast<double>(matching_.size() * matching_.size());
  }

  Schedule schedule_;
  Monitor* monitor_;
  double scale_;
  NearColumns near_;
  PartialMatching matching_;
  Auction auction_;
  NearPaths paths_;
};

}  // namespace

std::optional<PartialMatching> match_by_auction(const Problem& problem, Potentials potentials,
                                                AuctionStart start, Context& context,
                                                const GoodEnough& good_enough) {
  const Schedule& schedule = start == AuctionStart::kMinima ? kFromMinima : kFromCoarse;
  return Matcher(problem, std::move(potentials), schedule, context).run(good_enough);
}

}  // namespace longgrain::ot
