#include "hub/control/rounds.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "hub/call.hpp"
#include "hub/job.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

// Sums cannot be merged as updates can, so a worker may fall only this many behind.
constexpr std::size_t kMaxOutcomes = 2;

void check_plan(const Plan& plan, const Epoch& epoch) {
  int last = -1;
  for (const int place : plan.roster) {
    expect(place > last && place < epoch.size() && epoch.is_worker(place), "a malformed roster");
    last = place;
  }
  expect(plan.steps >= 0 && (last >= 0 || plan.call.mode == Mode::kRestore), "a malformed plan");
  try {
    check_call(plan.call, epoch.job());
  } catch (const std::invalid_argument& error) {
    throw ProtocolError(error.what());
  }
}

}  // namespace

void Rounds::conclude(const View& next) {
  if (progress_.prepared && next.round == round_) commit();
  if (epoch_ && next.round + 1 != round_) {
    throw comm::NetworkError("this member is out of step with the job");
  }
}

void Rounds::install(std::shared_ptr<const Epoch> epoch) {
  if (notice_was_wrong()) {
    trusts_notices_ = false;
    turn_.notice.reset();
  }
  epoch_ = std::move(epoch);
  round_ = epoch_->view.round + 1;
  steps_ = epoch_->view.steps;
  progress_ = {};
}

void Rounds::announce(Ready notice) {
  if (notice.round == round_ && trusts_notices_) turn_.notice = std::move(notice);
}

void Rounds::push(std::int64_t round, const std::vector<Piece>& gradients) {
  if (round != round_) return;
  turn_.gradients.insert(turn_.gradients.end(), gradients.begin(), gradients.end());
}

void Rounds::discard() {
  progress_.discarded = progress_.pushed > 0;
  turn_.gradients.clear();
}

void Rounds::request(Request request) {
  if (request.ready.round == round_) turn_.request = std::move(request);
}

void Rounds::receive(Plan plan) {
  expect(plan.round == round_ && !progress_.plan, "a plan out of turn");
  check_plan(plan, *epoch_);
  if (round_ == 1 && plan.roster.empty()) {
    throw comm::NetworkError("rank 0 was lost before it had handed out the first parameters");
  }
  Outcome& outcome = progress_.outcome;
  outcome = {plan.call.mode, plan.round, plan.steps};
  for (const int place : plan.roster) outcome.ranks.push_back(epoch_->view.members[place].rank);
  std::ranges::sort(outcome.ranks);
  if (epoch_->is_worker(epoch_->self)) outcome.outputs.resize(epoch_->blueprint->chunk_count());
  progress_.plan = std::make_shared<const Plan>(std::move(plan));
}

void Rounds::receive(const Commit& commit) {
  expect(commit.round == round_ && progress_.prepared, "a commit out of turn");
  this->commit();
}

void Rounds::receive(LaneFinished news) {
  for (auto& [chunk, block] : news.outputs) progress_.outcome.outputs[chunk] = std::move(block);
  progress_.outcome.parcels.merge(news.parcels);
  ++progress_.finished;
}

void Rounds::receive(LaneFetched news) {
  for (auto& [chunk, kept] : news.chunks) progress_.fetched.chunks[chunk] = std::move(kept);
  if (--progress_.fetching > 0) return;
  fetch_wanted_ = false;
  desk_->put([this](Tray& tray) { tray.fetched = std::exchange(progress_.fetched, {}); });
}

void Rounds::advance(bool settled) {
  if (progress_.plan && !std::exchange(progress_.followed, true)) pass_plan();
  pass_gradients();
  if (turn_.request && !std::exchange(progress_.requested, true)) pass_request(*turn_.request);
  // While this member has not prepared, nobody can commit, and so all owners answer for one step.
  if (fetch_wanted_ && settled && progress_.fetching == 0 && !progress_.prepared) start_fetch();
  if (!may_prepare()) return;
  progress_.prepared = true;
  peers_->send(epoch_->leader(), Prepared{round_});
}

bool Rounds::spoiled() const { return progress_.discarded || notice_was_wrong(); }

Bytes Rounds::snapshot() const {
  return turn_.request && !progress_.prepared ? turn_.request->snapshot : nullptr;
}

Standing Rounds::standing() const {
  return progress_.prepared ? Standing{round_, progress_.plan->steps}
                            : Standing{round_ - 1, steps_};
}

bool Rounds::is_counted(const Plan& plan) const {
  return std::ranges::binary_search(plan.roster, epoch_->self);
}

bool Rounds::notice_was_wrong() const {
  return progress_.plan && turn_.request && turn_.notice && epoch_->self == 0 &&
         epoch_->job().options.backup_workers == 0 &&
         !same_call(progress_.plan->call, turn_.request->ready.call);
}

void Rounds::pass_gradients() {
  const std::size_t first = std::exchange(progress_.pushed, turn_.gradients.size());
  if (first == progress_.pushed || (progress_.plan && !is_counted(*progress_.plan))) return;
  std::vector<std::vector<Piece>> by_stripe(epoch_->view.stripes);
  for (std::size_t at = first; at < progress_.pushed; ++at) {
    const Piece& piece = turn_.gradients[at];
    by_stripe[epoch_->blueprint->stripe_of[piece.chunk]].push_back(piece);
  }
  for (int stripe = 0; stripe < epoch_->view.stripes; ++stripe) {
    if (by_stripe[stripe].empty()) continue;
    lanes_->post(stripe,
                 [pieces = std::move(by_stripe[stripe])](Lane& lane) { lane.push(pieces); });
  }
}

void Rounds::pass_request(const Request& request) {
  peers_->send(epoch_->leader(), request.ready);
  if (request.ready.call.mode == Mode::kGather) {
    lanes_->post(0, [bytes = request.bytes](Lane& lane) { lane.send_to_workers(*bytes); });
  }
}

void Rounds::pass_plan() {
  const int stripes = epoch_->view.stripes;
  lanes_->post_to_all(stripes, [plan = progress_.plan](Lane& lane) { lane.follow(plan); });
  if (progress_.plan->call.mode != Mode::kRestore || !is_counted(*progress_.plan)) return;
  if (!turn_.request || !turn_.request->state) {
    throw comm::NetworkError("the leader asked this worker for a state that it did not offer");
  }
  lanes_->post(0, [bytes = turn_.request->bytes](Lane& lane) { lane.send_to_workers(*bytes); });
  if (!epoch_->job().has_parameters) return;
  lanes_->post_to_all(stripes, [state = turn_.request->state](Lane& lane) { lane.offer(*state); });
}

void Rounds::start_fetch() {
  progress_.fetching = epoch_->view.stripes;
  progress_.fetched = {steps_, std::vector<Kept>(epoch_->blueprint->chunk_count())};
  lanes_->post_to_all(epoch_->view.stripes, &Lane::fetch);
}

bool Rounds::may_prepare() const {
  if (progress_.prepared || progress_.finished < epoch_->view.stripes || fetch_wanted_)
    return false;
  const Plan& plan = *progress_.plan;
  if (is_counted(plan)) return turn_.request && turn_.request->ready.call.mode == plan.call.mode;
  return desk_->open([](const Tray& tray) { return tray.outcomes.size() < kMaxOutcomes; });
}

void Rounds::commit() {
  const Plan& plan = *progress_.plan;
  const bool rules_differ = plan.call.mode == Mode::kUpdate && turn_.request &&
                            epoch_->job().options.backup_workers == 0 &&
                            !same_call(plan.call, turn_.request->ready.call);
  if (rules_differ && !std::exchange(warned_of_rules_, true)) {
    desk_->log(Event::Kind::kWarning,
               concat("at step ", plan.steps, " this worker's optimizer settings differ from the ",
                      "eldest worker's, which hold"));
  }
  ++round_;
  steps_ = plan.steps;
  if (epoch_->is_worker(epoch_->self)) desk_->deliver(std::move(progress_.outcome));
  lanes_->post_to_all(epoch_->view.stripes, &Lane::commit);
  turn_ = {};
  progress_ = {};
}

}  // namespace longgrain::hub
