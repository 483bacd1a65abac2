#include "hub/worker.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "hub/call.hpp"
#include "hub/control/control.hpp"
#include "hub/job.hpp"

namespace longgrain::hub {
namespace {

// Chunks. The first are on the wire while the rest are copied.
constexpr std::size_t kPushBatch = 16;

Bytes checked_bytes(std::string bytes, const char* what) {
  if (std::ssize(bytes) > kMaxAttachmentBytes) {
    reject(what, " has ", bytes.size(), " bytes, but the limit is ", kMaxAttachmentBytes);
  }
  return std::make_shared<const std::string>(std::move(bytes));
}

Footprint checked_footprint(const Job& job) {
  check_job(job);
  return Footprint(job);
}

Welcome take_welcome(Node& node) {
  return node.desk().open(
      [](Tray& tray) { return std::exchange(tray.welcome, {}).value_or(Welcome{}); });
}

}  // namespace

Worker::Worker(const Job& job, std::vector<std::byte*> parameters, ClientOptions options)
    : rank_(options.rank),
      make_snapshot_(options.snapshot ? std::move(options.snapshot) : [] { return std::string(); }),
      footprint_(checked_footprint(job)),
      node_(std::move(options.member), job, options.rank),
      welcome_(take_welcome(node_)),
      mirror_(welcome_.blueprint, std::move(parameters)),
      round_(welcome_.round + 1),
      steps_(welcome_.steps),
      pushed_(job.sizes.size()) {
  if (joined_late()) {
    mirror_.settle_values(std::exchange(welcome_.values, {}));
    if (const Bytes bytes = std::exchange(welcome_.snapshot, {})) snapshot_ = *bytes;
    return;
  }
  // A job begins by restoring the state of rank 0.
  std::optional<Offer> offer;
  if (rank_ == 0) {
    std::string snapshot = make_snapshot_();
    offer = Offer{0, mirror_.read_parameters(), std::move(snapshot)};
  }
  snapshot_ = restore(std::move(offer)).value_or(Restored{}).attachment;
}

Status Worker::status() {
  Status status = node_.status();
  status.steps = steps_;
  return status;
}

void Worker::begin(Call call) {
  require_between_steps("begin");
  check_call(call, blueprint().job);
  footprint_.add_call(call, steps_ == 0);
  node_.tell([notice = Ready{round_, std::move(call)}](Control& control) {
    control.rounds().announce(notice);
  });
}

void Worker::push(int tensor, const std::byte* gradient, std::size_t size) {
  node_.check();
  const Blueprint& all = blueprint();
  if (tensor < 0 || tensor >= std::ssize(pushed_)) {
    reject("there is no tensor ", tensor, "; the hub has ", pushed_.size());
  }
  if (std::cmp_not_equal(size, all.job.sizes[tensor])) {
    reject("the gradient of tensor ", tensor, " has ", size, " values, not ",
           all.job.sizes[tensor]);
  }
  if (pushed_[tensor]) reject("tensor ", tensor, " was already pushed in this step");

  footprint_.add_gradient(static_cast<double>(size * element_bytes(all.job.precision)));
  pushed_[tensor] = stepping_ = true;
  std::vector<Piece> batch;
  try {
    for (int chunk = all.chunks.first[tensor]; chunk < all.chunks.first[tensor + 1]; ++chunk) {
      const Chunk& part = all.chunks.all[chunk];
      const std::byte* from = gradient + (part.offset * element_bytes(all.job.precision));
      batch.push_back({chunk, all.arithmetic.encode(from, part.size)});
      if (batch.size() == kPushBatch) send(std::exchange(batch, {}));
    }
    send(std::move(batch));
  } catch (const std::bad_alloc&) {
    node_.abandon("this worker has left the job, since it had no memory for a gradient");
    throw;
  }
}

void Worker::discard() {
  node_.check();
  node_.tell([](Control& control) { control.rounds().discard(); });
  footprint_.discard();
  pushed_.assign(pushed_.size(), false);
  stepping_ = false;
}

StepReport Worker::end_step(Call call, Mirror::Arrays out) {
  node_.check();
  const Blueprint& all = blueprint();
  check_call(call, all.job);
  footprint_.add_call(call, steps_ == 0);
  Request request{{round_, std::move(call), skipped_}};
  if (node_.desk().open([](const Tray& tray) { return tray.snapshot_wanted; })) {
    request.snapshot = checked_bytes(make_snapshot_(), "the snapshot");
  }
  std::vector<Piece> absent;
  for (int chunk = 0; chunk < all.chunk_count(); ++chunk) {
    if (!pushed_[all.chunks.all[chunk].tensor]) absent.push_back({chunk, {}});
  }
  send(std::move(absent));

  Outcome outcome = take_part(std::move(request), out);
  footprint_.end_step();
  pushed_.assign(pushed_.size(), false);
  stepping_ = false;
  skipped_ += outcome.skipped;
  const bool included = std::ranges::binary_search(outcome.ranks, rank_);
  StepReport report{steps_, std::move(outcome.ranks), included, outcome.skipped, pushed_};
  for (int chunk = 0; chunk < all.chunk_count(); ++chunk) {
    if (!outcome.outputs[chunk].empty()) report.touched[all.chunks.all[chunk].tensor] = true;
  }
  return report;
}

std::map<int, std::string> Worker::gather(std::string bytes) {
  require_between_steps("gather");
  const Outcome outcome =
      take_part({{round_, {Mode::kGather}}, checked_bytes(std::move(bytes), "what is gathered")});
  std::map<int, std::string> gathered;
  for (const auto& [rank, parcel] : outcome.parcels) gathered[rank] = *parcel;
  return gathered;
}

Fetched Worker::fetch() {
  require_between_steps("state");
  if (!blueprint().job.has_parameters) return {steps_, {}};
  node_.tell([](Control& control) { control.rounds().fetch(); });
  node_.await([](const Tray& tray) { return tray.fetched.has_value(); });
  return node_.desk().open(
      [](Tray& tray) { return std::exchange(tray.fetched, {}).value_or(Fetched{}); });
}

std::optional<Restored> Worker::restore(std::optional<Offer> offer) {
  require_between_steps("restore");
  Request request{{round_, {Mode::kRestore}}};
  if (offer) {
    request.ready.call.offered_steps = offer->steps;
    request.bytes = checked_bytes(std::move(offer->attachment), "the attachment");
    request.state = std::make_shared<const std::vector<Kept>>(std::move(offer->chunks));
  }
  const Outcome outcome = take_part(std::move(request));
  if (outcome.parcels.empty()) return std::nullopt;
  const auto& [rank, attachment] = *outcome.parcels.begin();
  return Restored{rank == rank_, *attachment};
}

void Worker::note_checkpoint(const std::filesystem::path& path, std::int64_t steps) {
  node_.tell([saved = Saved{std::filesystem::absolute(path).string(), steps}](Control& control) {
    control.saved(saved);
  });
}

void Worker::require_between_steps(const char* call) {
  node_.check();
  if (stepping_) reject(call, " must come between steps, but a gradient was pushed for this one");
}

void Worker::send(std::vector<Piece> gradients) {
  if (gradients.empty()) return;
  node_.tell([round = round_, gradients = std::move(gradients)](Control& control) {
    control.rounds().push(round, gradients);
  });
}

Outcome Worker::take_part(Request request, Mirror::Arrays out) {
  const Mode mode = request.ready.call.mode;
  const bool sums = mode == Mode::kSum || mode == Mode::kMean;
  node_.tell(
      [request = std::move(request)](Control& control) { control.rounds().request(request); });
  Outcome outcome;
  try {
    outcome = await_outcome(mode, out);
  } catch (...) {
    if (mode == Mode::kUpdate) mirror_.settle_values({});
    throw;
  }
  if (outcome.mode != mode) {
    node_.abandon(concat("after step ", steps_, " this worker called ", name_of(mode),
                         ", and the others called ", name_of(outcome.mode)));
    node_.check();
  }
  if (sums) {
    mirror_.settle_sums(outcome.outputs, out);
  } else {
    mirror_.settle_values(outcome.outputs);
  }
  round_ = outcome.round + 1;
  steps_ = outcome.steps;
  // The job may be waiting for this worker to catch up.
  if (blueprint().job.options.backup_workers > 0) node_.tell([](Control& /*control*/) {});
  return outcome;
}

Outcome Worker::await_outcome(Mode mode, Mirror::Arrays out) {
  while (true) {
    node_.await([](const Tray& tray) {
      return !tray.outcomes.empty() || tray.arrivals.size() >= Desk::kBatch;
    });
    std::optional<Outcome> outcome;
    std::vector<Arrival> arrivals;
    node_.desk().open([&](Tray& tray) {
      if (tray.outcomes.empty()) {
        arrivals.swap(tray.arrivals);
        return;
      }
      outcome = std::move(tray.outcomes.front());
      tray.outcomes.pop_front();
    });
    if (outcome) return std::move(*outcome);
    for (const auto& [of, piece] : arrivals) {
      if (of != mode) continue;
      if (mode == Mode::kUpdate) {
        mirror_.draft_values(piece);
      } else if (pushed_[blueprint().chunks.all[piece.chunk].tensor]) {
        // A sum of others' gradients alone may yet come to nothing, and could not be taken back.
        mirror_.draft_sum(piece, out);
      }
    }
  }
}

}  // namespace longgrain::hub
