#include "hub/lane/lane.hpp"

#include <algorithm>

#include "hub/lane/aggregation.hpp"
#include "hub/lane/restoration.hpp"

namespace longgrain::hub {
namespace {

// A peer has at most three frames of a round under way for each chunk, and is at most a round
// ahead.
constexpr std::size_t kParkedPerChunk = 6;

}  // namespace

Lane::Term::Term(Lane& lane, std::shared_ptr<const Epoch> of, Supplies supplies)
    : epoch(std::move(of)),
      links(*lane.loop_, *epoch, lane.stripe_, *lane.pace_, lane.secret_,
            {[&lane](int from, Frame frame) { lane.receive(from, std::move(frame)); },
             [&lane](int place, const std::string& reason) {
               lane.tell(LaneBroken{place, reason});
             }}),
      handover(links, lane.kept_, std::move(supplies)),
      prober(links),
      round(epoch->view.round + 1),
      parked_from(epoch->size()) {}

Lane::Lane(Loop& loop, int stripe, Pace& pace, std::string secret, Hooks hooks)
    : loop_(&loop),
      stripe_(stripe),
      pace_(&pace),
      secret_(std::move(secret)),
      hooks_(std::move(hooks)) {}

void Lane::install(std::shared_ptr<const Epoch> epoch, Supplies supplies) {
  term_.reset();
  kept_.resize(epoch->blueprint->stripes[stripe_].size());
  term_ = std::make_unique<Term>(*this, std::move(epoch), std::move(supplies));
  term_->handover.start();
  for (const auto& [hello, socket] : std::exchange(too_soon_, {})) accept(hello, socket);
}

void Lane::accept(const Hello& hello, const Socket& socket) {
  if (!term_ || hello.epoch > term_->epoch->view.epoch) {
    if (too_soon_.size() == kMaxMembers) too_soon_.erase(too_soon_.begin());
    too_soon_.emplace_back(hello, socket);
  } else if (hello.epoch == term_->epoch->view.epoch) {
    term_->links.accept(term_->epoch->view.find(hello.from), socket);
  }
}

void Lane::close() {
  term_.reset();
  too_soon_.clear();
  kept_.clear();
}

void Lane::push(const std::vector<Piece>& gradients) {
  const Epoch& epoch = *term_->epoch;
  const int team = epoch.layout.team_of(epoch.self);
  for (const auto& [chunk, block] : gradients) {
    term_->links.send_in_turn(
        epoch.layout.relay(team, chunk),
        frame_of(Kind::kGradient, term_->round, chunk, block, block.empty() ? 0 : 1));
  }
}

void Lane::offer(const std::vector<Kept>& state) {
  send_restored(term_->links, term_->round, state);
}

void Lane::send_to_workers(const std::string& bytes) {
  std::vector<int> workers;
  for (int place = 0; place < term_->epoch->size(); ++place) {
    if (term_->epoch->is_worker(place)) workers.push_back(place);
  }
  send_parcel(term_->links, workers, Kind::kParcel, term_->round, bytes);
}

void Lane::follow(std::shared_ptr<const Plan> plan) {
  if (std::ranges::count(plan->roster, term_->epoch->self) == 0) term_->links.drop_turns();
  term_->plan = std::move(plan);
  advance();
}

void Lane::commit() {
  Term& term = *term_;
  if (term.work && !term.work->staged.empty()) kept_ = std::move(term.work->staged);
  term.work.reset();
  term.plan.reset();
  term.started = term.finished = false;
  term.links.drop_turns();
  ++term.round;
  term.parcels.erase(term.parcels.begin(), term.parcels.lower_bound({term.round, 0}));
  unpark();
}

void Lane::fetch() {
  Term& term = *term_;
  term.fetched.assign(kept_.size(), {});
  term.unfetched = kept_.size();
  if (kept_.empty()) {
    tell(LaneFetched{});
    return;
  }
  std::vector<bool> owns(term.epoch->size());
  for (const int chunk : term.links.chunks()) owns[term.epoch->layout.owner(chunk)] = true;
  for (int place = 0; place < term.epoch->size(); ++place) {
    if (owns[place]) term.links.send(place, frame_of(Kind::kFetch, term.round, 0, {}, 0));
  }
}

void Lane::exchange(const Exchange& order) {
  if (const auto answer = term_->prober.start(order)) tell(*answer);
}

void Lane::receive(int from, Frame frame) {
  ++depth_;
  try {
    route(from, std::move(frame));
  } catch (const ProtocolError& error) {
    term_->links.cut(from, error.what());
  }
  if (--depth_ == 0) advance();
}

void Lane::route(int from, Frame frame) {
  Term& term = *term_;
  expect(frame.epoch == term.epoch->view.epoch, "a frame of another epoch");
  switch (frame.kind) {
    case Kind::kHoldings:
    case Kind::kValues:
    case Kind::kMoments:
    case Kind::kSnapshot:
      expect(!term.settled, "state that came after all that was awaited");
      term.handover.receive(from, frame);
      break;
    case Kind::kProbe:
      if (const auto answer = term.prober.receive(frame)) tell(*answer);
      break;
    default:
      route_in_round(from, std::move(frame));
  }
}

void Lane::route_in_round(int from, Frame frame) {
  Term& term = *term_;
  if (frame.round < term.round) {
    expect(frame.kind == Kind::kGradient && term.links.blueprint().job.options.backup_workers > 0,
           "a stale frame");
    return;
  }
  expect(frame.round <= term.round + 1, "a frame of a round that cannot have begun");
  const bool current = term.settled && frame.round == term.round;
  if (frame.kind == Kind::kParcel) {
    term.parcels[{frame.round, from}].add(frame);
  } else if (current && frame.kind == Kind::kFetch) {
    serve_fetch(from);
  } else if (current && frame.kind == Kind::kFetched) {
    take_fetched(from, frame);
  } else if (current && term.work) {
    term.work->receive(from, std::move(frame));
  } else if (!current || !term.started) {
    park(from, std::move(frame));
  }  // Else it is a gradient of a worker that is in another call than the rest, and will be told
     // so.
}

void Lane::park(int from, Frame frame) {
  expect(++term_->parked_from[from] <= kParkedPerChunk * (kept_.size() + 1),
         "too many early frames");
  term_->parked.emplace_back(from, std::move(frame));
}

void Lane::unpark() {
  std::ranges::fill(term_->parked_from, 0);
  for (auto& [from, frame] : std::exchange(term_->parked, {})) receive(from, std::move(frame));
}

void Lane::serve_fetch(int from) {
  Term& term = *term_;
  for (std::size_t slot = 0; slot < kept_.size(); ++slot) {
    const int chunk = term.links.chunks()[slot];
    if (term.epoch->layout.owner(chunk) != term.epoch->self) continue;
    term.links.send(
        from, frame_of(Kind::kFetched, term.round, chunk, kept_[slot].moments.value_or(Moments{})));
  }
}

void Lane::take_fetched(int from, const Frame& frame) {
  Term& term = *term_;
  const int slot = term.links.slot(frame);
  expect(term.unfetched > 0 && !term.fetched[slot].moments &&
             from == term.epoch->layout.owner(static_cast<int>(frame.chunk)),
         "moments that were not asked for");
  term.fetched[slot] = {kept_[slot].values, moments_in(frame, term.links.blueprint())};
  if (--term.unfetched > 0) return;
  LaneFetched news;
  for (std::size_t at = 0; at < kept_.size(); ++at) {
    news.chunks.emplace_back(term.links.chunks()[at], std::move(term.fetched[at]));
  }
  tell(std::move(news));
}

void Lane::advance() {
  const Term& term = *term_;
  if (!term.settled && term.handover.done()) settle();
  if (term.settled && term.plan && !term.started) start_round();
  if (term.started && !term.finished && (!term.work || term.work->done())) finish_round();
}

void Lane::settle() {
  Term& term = *term_;
  term.settled = true;
  LaneSettled news{term.handover.recovery(), {}, term.handover.take_snapshot()};
  for (std::size_t slot = 0; slot < kept_.size(); ++slot) {
    const int chunk = term.links.chunks()[slot];
    kept_[slot].as_owner = term.epoch->layout.owner(chunk) == term.epoch->self;
    news.values.push_back({chunk, kept_[slot].values});
  }
  tell(std::move(news));
  unpark();
}

void Lane::start_round() {
  Term& term = *term_;
  const Plan& plan = *term.plan;
  term.started = true;
  if (is_step(plan.call.mode)) {
    term.work = std::make_unique<Aggregation>(
        term.links, plan, kept_,
        [this, &plan](const Piece& piece) { hooks_.arrived(plan, piece); });
  } else if (plan.call.mode == Mode::kRestore && !plan.roster.empty() &&
             term.links.blueprint().job.has_parameters) {
    term.work = std::make_unique<Restoration>(term.links, plan.roster.front());
  }
  unpark();
}

// Does nothing while a parcel is still to come. Those travel on the first stripe.
void Lane::finish_round() {
  Term& term = *term_;
  LaneFinished news;
  if (stripe_ == 0 && !is_step(term.plan->call.mode) && term.epoch->is_worker(term.epoch->self)) {
    const auto parcel_of = [&](int place) -> Parcel& { return term.parcels[{term.round, place}]; };
    const std::vector<int>& senders = term.plan->roster;
    if (!std::ranges::all_of(senders, [&](int place) { return parcel_of(place).complete(); }))
      return;
    for (const int place : senders) {
      news.parcels[term.epoch->view.members[place].rank] = parcel_of(place).take();
    }
  }
  if (term.work) news.outputs = std::move(term.work->outputs);
  term.finished = true;
  tell(std::move(news));
}

void Lane::tell(LaneNews news) { hooks_.tell(term_->epoch->view.epoch, std::move(news)); }

}  // namespace longgrain::hub
