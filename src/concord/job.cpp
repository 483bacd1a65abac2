#include "concord/job.hpp"

#include <array>
#include <bit>

#include "base/scramble.hpp"
#include "base/text.hpp"
#include "comm/share.hpp"
#include "comm/together.hpp"

namespace longgrain::concord {
namespace {

std::unique_ptr<comm::Communicator> own_group(const Options& options) {
  comm::Communicator* given = options.communicator;
  if (given == nullptr || given->size() == 1) return {};
  auto group = std::make_unique<comm::Communicator>(given->split(0));
  // Its waits, and the products made on it, heed the solver's cancellation too.
  group->set_options({given->options().timeout,
                      [theirs = given->options().cancelled, ours = options.controls.cancelled] {
                        return (theirs && theirs()) || (ours && ours());
                      }});
  return group;
}

}  // namespace

Job::Job(const Options& options)
    : group_(own_group(options)), controls_(share_out(options.controls)), context_(controls_) {
  const std::array settings{options.l2,
                            options.weights ? 1.0 : 0.0,
                            options.standardize ? 1.0 : 0.0,
                            options.isolate_constant ? 1.0 : 0.0,
                            options.sharded ? 1.0 : 0.0,
                            static_cast<double>(options.form),
                            controls_.tol.value_or(-1),
                            static_cast<double>(controls_.max_iter.value_or(-1)),
                            controls_.time_limit.value_or(-1)};
  require_same(settings, "the options");
}

Controls Job::share_out(Controls controls) {
  if (!group_) return controls;
  together([&] { const Monitor checked(controls); });
  const comm::NodeShare share = comm::share_of_node(*group_);
  ranks_on_node_ = share.ranks;
  controls.threads = controls.threads.value_or(share.cores);
  return controls;
}

void Job::sum(std::span<double> values) {
  if (group_) group_->all_reduce(values);
}

double Job::largest(double own) {
  if (group_) group_->all_reduce(std::span(&own, 1), comm::Reduction::kMax);
  return own;
}

bool Job::out_of_time() {
  context_.monitor.poll();
  return has_time_limit() && checkpoint();
}

bool Job::checkpoint() {
  context_.monitor.poll();
  const std::optional<double> limit = controls_.time_limit;
  const bool is_late = limit && context_.monitor.seconds() >= time_share_ * *limit;
  return largest(is_late ? 1 : 0) > 0;
}

void Job::together(const std::function<void()>& work) {
  if (group_) {
    comm::together(*group_, work);
  } else {
    work();
  }
}

void Job::require_same(std::span<const double> numbers, std::string_view what) {
  if (!group_) return;
  std::uint64_t digest = numbers.size();
  for (const double number : numbers) {
    digest = scramble(digest ^ std::bit_cast<std::uint64_t>(number));
  }
  const auto digests = group_->all_gather(digest);
  for (int other = 1; other < size(); ++other) {
    if (digests[other] != digests[0]) {
      reject(what, " of rank ", other, " differ from those of rank 0, but must be the same");
    }
  }
}

void Job::require_memory(double bytes, std::string_view what, std::string_view way_out) {
  together([&] { longgrain::require_memory(bytes, what, way_out, ranks_on_node_); });
}

}  // namespace longgrain::concord
