#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/context.hpp"
#include "longgrain/concord/solve.hpp"

namespace longgrain::concord {

// The threads and ranks of one call. Its functions are collective, and cost nothing on one rank.
class Job {
 public:
  explicit Job(const Options& options);
  Job(const Job&) = delete;
  Job(Job&&) = delete;
  Job& operator=(const Job&) = delete;
  Job& operator=(Job&&) = delete;
  ~Job() = default;

  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] comm::Communicator& communicator() { return *group_; }  // If size() > 1.
  [[nodiscard]] int rank() const { return group_ ? group_->rank() : 0; }
  [[nodiscard]] int size() const { return group_ ? group_->size() : 1; }

  void sum(std::span<double> values);
  [[nodiscard]] double largest(double own);
  // From now on, time runs out at this share of the limit.
  void set_time_share(double share) { time_share_ = share; }
  [[nodiscard]] bool has_time_limit() const { return controls_.time_limit.has_value(); }
  [[nodiscard]] bool out_of_time();
  // The same, and the ranks meet, so that no wait at the end of a long pass outlasts its deadline.
  [[nodiscard]] bool checkpoint();

  // Runs `work`, which must not communicate. An error on one rank is thrown on all.
  void together(const std::function<void()>& work);
  void require_same(std::span<const double> numbers, std::string_view what);
  // For so many bytes on each rank.
  void require_memory(double bytes, std::string_view what, std::string_view way_out);

 private:
  Controls share_out(Controls controls);

  std::unique_ptr<comm::Communicator> group_;  // Its messages never meet the caller's.
  int ranks_on_node_ = 1;
  double time_share_ = 1;
  Controls controls_;
  Context context_;
};

}  // namespace longgrain::concord
