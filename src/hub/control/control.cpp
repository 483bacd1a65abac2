#include "hub/control/control.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "hub/clock.hpp"
#include "hub/control/succession.hpp"
#include "hub/job.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

// Seconds. At the end of a job all workers leave at about the same time, and nothing need be moved.
constexpr double kGrace = 1;
constexpr double kLinger = 1;      // For the last messages to go out.
constexpr double kRepublish = 30;  // In case the store has lost the view.
constexpr double kClaimAgain = 0.2;

}  // namespace

Control::Term::Term(Control& control, std::shared_ptr<const Epoch> of)
    : epoch(std::move(of)),
      agreement(*epoch, control.peers_,
                {[&control] { return control.standing(); },
                 [&control](const Standings& standings) { return control.compose(standings); },
                 [&control, this](const std::string& side) { control.claim_tie(epoch, side); }}),
      welcome{epoch->blueprint, epoch->view.round, epoch->view.steps} {
  if (epoch->self == 0 && !epoch->view.surveying) {
    control.watch_.restart(epoch->view.members, now());
    conductor.emplace(*epoch, control.peers_, control.watch_);
  }
  for (const Card& card : epoch->view.members) {
    if (!card.retiring) unsettled.insert(card.id);
  }
}

Control::Control(const Loops& loops, Desk& desk, const Rendezvous& rendezvous, Card card,
                 std::optional<Job> job)
    : loops_(&loops),
      desk_(&desk),
      rendezvous_(&rendezvous),
      card_(std::move(card)),
      job_(std::move(job)),
      peers_(*loops.control, card_.id, rendezvous.secret(),
             {[this](MemberId from, std::uint32_t epoch, Message message) {
                receive(from, epoch, std::move(message));
              },
              [this] { post([this] { look_around(); }); }}),
      lanes_(loops.lanes, rendezvous.secret(),
             {[this](std::uint32_t epoch, LaneNews news) {
                post([this, epoch, news = std::move(news)]() mutable {
                  receive(epoch, std::move(news));
                });
              },
              [&desk](const Plan& plan, const Piece& piece) {
                desk.arrive({plan.call.mode, piece});
              }}),
      entrance_(peers_, {card_, job_}),
      lobby_(peers_),
      rounds_(peers_, lanes_, desk),
      chronicle_(desk) {}

void Control::post(std::function<void()> task) {
  loops_->control->post([this, task = std::move(task)] {
    if (ended_) return;
    task();
    advance();
  });
}

void Control::accept(const Hello& hello, const Socket& socket) {
  if (hello.epoch == 0) {
    peers_.accept(hello.from, socket);
  } else if (hello.stripe < kMaxThreads) {
    lanes_.post(static_cast<int>(hello.stripe),
                [hello, socket](Lane& lane) { lane.accept(hello, socket); });
  }
}

void Control::knock_at(const std::vector<Contact>& contacts) {
  if (!term_ && !founded_) entrance_.knock_at(contacts);
}

void Control::saved(const Saved& saved) { peers_.broadcast(term_->epoch->view, saved); }

void Control::leave() {
  if (!term_) {
    end();
  } else if (!leaving_since_) {
    leaving_since_ = now();
    peers_.broadcast(term_->epoch->view, Leaving{});
  }
}

void Control::end(const std::exception_ptr& failure) {
  if (std::exchange(ended_, true)) return;
  if (term_) term_->survey.reset();
  hang_up(failure, now() + kLinger);
}

void Control::hang_up(const std::exception_ptr& failure, double deadline) {
  if (!peers_.flushed() && now() < deadline) {
    loops_->control->post_after(kLinger / 200, [=, this] { hang_up(failure, deadline); });
    return;
  }
  peers_.hang_up_all();
  lanes_.close();
  desk_->put([&](Tray& tray) {
    tray.ended = true;
    tray.failure = failure;
  });
}

void Control::install(const Install& install) {
  const View& view = install.view;
  const bool inside = view.find(card_.id) >= 0;
  if (term_) {
    const View& old = term_->epoch->view;
    if (view.founder != old.founder || view.epoch <= old.epoch) return;
    expect(view.stripes == old.stripes, "a view with other stripes");
  } else {
    if (!job_ && inside) job_ = install.job;
    if (!job_ || !inside) return;
    entrance_.enter(view);
  }
  pass_on(view);
  // Even one that ends here takes a step that counted, for its user may be about to save it.
  if (inside) rounds_.conclude(view);
  if (inside && std::ranges::any_of(view.members, works)) {
    expect(works(view.members.front()), "a view that no worker leads");
    begin_term(view);
  } else {
    end_outside(view);
  }
}

void Control::pass_on(const View& view) {
  peers_.enter(view, job_.value_or(Job{}).options.timeout);
  for (const Card& card : view.members) {
    if (card.id == card_.id) continue;
    const bool lacks_job = !card.worker && card.since == view.epoch;
    peers_.send(card.id, Install{view, lacks_job ? job_ : std::nullopt});
  }
  if (!term_) return;
  for (const Card& card : term_->epoch->view.members) {
    if (card.id != card_.id && view.find(card.id) < 0) peers_.send(card.id, Install{view, {}});
  }
}

void Control::fail_if_dismissed() const {
  if (term_ && !leaving_since_ && !term_->dismissal.empty()) {
    throw comm::NetworkError(one_line(term_->dismissal));
  }
}

void Control::end_outside(const View& view) {
  fail_if_dismissed();
  const bool workers_left =
      std::ranges::none_of(view.members, works) && std::ranges::any_of(view.members, &Card::worker);
  if (!term_ || leaving_since_ || (workers_left && view.find(card_.id) >= 0)) {
    end();
    return;
  }
  const std::string name = name_of(term_->epoch->view.members[term_->epoch->self]);
  throw comm::NetworkError(
      view.find(card_.id) >= 0
          ? concat(name, " cannot go on: every worker was lost after step ", view.steps)
          : concat(name, " was dropped after step ", view.steps,
                   ", as others did not hear from it"));
}

void Control::begin_term(const View& view) {
  if (!blueprint_)
    blueprint_ = std::make_shared<const Blueprint>(job_.value_or(Job{}), view.stripes);
  const auto epoch = std::make_shared<const Epoch>(blueprint_, view, card_.id);
  chronicle_.installed(term_ ? term_->epoch.get() : nullptr, *epoch,
                       term_ ? term_->suspects : Suspects{});
  std::string dismissal = term_ ? term_->dismissal : "";
  term_ = std::make_unique<Term>(*this, epoch);
  if (term_->retiring()) term_->dismissal = std::move(dismissal);
  rounds_.install(epoch);
  lobby_.enter(view);
  std::erase_if(leavers_, [&](MemberId id) { return view.find(id) < 0; });
  std::erase_if(breaks_, [&](const auto& entry) { return view.find(entry.first) < 0; });

  Supplies supplies;
  if (saved_) {
    supplies.fallback = std::make_shared<Fallback>(*saved_, [this](const std::string& text) {
      post([this, text] { peers_.broadcast(term_->epoch->view, Notice{text}); });
    });
  }
  for (int stripe = view.stripes - 1; stripe >= 0; --stripe) {
    if (stripe == 0) {
      supplies.wants_snapshot = card_.worker && !welcomed_ && view.members[epoch->self].since > 1;
      supplies.snapshot = rounds_.snapshot();
    }
    lanes_.post(stripe, [epoch, supplies](Lane& lane) { lane.install(epoch, supplies); });
  }

  if (leaving_since_) peers_.broadcast(view, Leaving{});
  if (epoch->self != 0) return;
  if (saved_) peers_.broadcast(view, *saved_);
  publish(epoch);
}

void Control::tick() {
  peers_.tick();
  look_around();
  if (term_ && term_->epoch->self == 0 && now() - published_at_ > kRepublish) publish(term_->epoch);
  loops_->control->post_after(peers_.tick_seconds(), [this] { post([this] { tick(); }); });
}

void Control::look_around() {
  if (!term_) return;
  Term& term = *term_;
  const double limit = term.epoch->job().options.timeout / 2;
  term.suspects.clear();
  for (const Card& card : term.epoch->view.members) {
    if (card.retiring && term.settled()) continue;
    std::string reason = peers_.why_closed(card.id);
    if (reason.empty() && peers_.silence(card.id) > limit)
      reason = concat("silent for ", limit, " s");
    if (reason.empty() && breaks_.contains(card.id)) reason = breaks_[card.id].reason;
    if (!reason.empty()) term.suspects[card.id] = std::move(reason);
  }
}

void Control::advance() {
  if (ended_) return;
  if (!term_) {
    wait_outside();
    return;
  }
  Term& term = *term_;
  const bool retired = term.retiring() && (term.unsettled.empty() ||
                                           std::ranges::any_of(term.unsettled, [&](MemberId id) {
                                             return term.suspects.contains(id);
                                           }));
  if (retired || (!leavers_.empty() && all_workers_leave(term.epoch->view))) {
    fail_if_dismissed();
    end();
  } else if (!term.retiring()) {
    take_part(term);
  }
}

void Control::wait_outside() {
  if (founded_) return;
  std::string obstacle = entrance_.obstacle();
  if (job_ && card_.rank == 0 && entrance_.is_clear()) {
    if (auto cards = lobby_.assemble(card_, *job_)) {
      founded_ = true;
      peers_.send(card_.id, Install{first_view(*job_, std::move(*cards)), {}});
    }
    obstacle = lobby_.missing();
  }
  desk_->open([&](Tray& tray) { tray.obstacle = std::move(obstacle); });
}

void Control::take_part(Term& term) {
  lobby_.attend(term.epoch->view, term.epoch->job());
  if (term.epoch->self == 0) {
    desk_->open([this](Tray& tray) { tray.snapshot_wanted = lobby_.has_workers(); });
  }
  term.wished = term.wished || has_wish(term);
  // A change that can wait does so until the last one is complete.
  if (!term.suspects.empty() || (term.wished && term.unsettled.empty())) term.agreement.want();
  if (term.agreement.wanted()) {
    term.agreement.advance(term.suspects);
  } else if (term.wished) {
    return;
  } else if (!term.epoch->view.surveying) {
    rounds_.advance(term.settled());
    if (term.conductor) term.conductor->advance(rounds_.notice(), lobby_.has_workers());
  } else if (term.epoch->self == 0 && term.unsettled.empty() && !term.survey) {
    term.survey = std::make_unique<SurveyRun>(*loops_->control, peers_, term.epoch->view,
                                              [this](std::vector<Card> surveyed) {
                                                term_->surveyed = std::move(surveyed);
                                                advance();
                                              });
  }
}

bool Control::has_wish(const Term& term) const {
  if (leaving_since_ && (!card_.worker || rounds_.planned() || now() - *leaving_since_ > kGrace)) {
    return true;
  }
  if (rounds_.spoiled() || !term.surveyed.empty()) return true;
  return term.conductor && (term.conductor->wants_survey() || !term.conductor->expelled().empty() ||
                            !lobby_.newcomers(rounds_.snapshot() != nullptr).empty());
}

bool Control::all_workers_leave(const View& view) const {
  return std::ranges::all_of(view.members, [this](const Card& card) {
    return !works(card) || leavers_.contains(card.id);
  });
}

Standing Control::standing() const {
  Standing standing = rounds_.standing();
  standing.leaving = leaving_since_.has_value();
  for (const auto& [id, reason] : term_->suspects) standing.suspects.push_back(id);
  return standing;
}

View Control::compose(const Standings& standings) const {
  const Term& term = *term_;
  Changes changes{.may_retire = term.unsettled.empty(), .surveyed = term.surveyed};
  if (term.conductor) {
    changes.expelled = term.conductor->expelled();
    changes.newcomers = lobby_.newcomers(rounds_.snapshot() != nullptr);
    changes.survey = term.conductor->wants_survey();
  }
  return next_view(term.epoch->job(), term.epoch->view, standings, changes);
}

void Control::publish(const std::shared_ptr<const Epoch>& epoch) {
  published_at_ = now();
  ++unpublished_;
  loops_->clerk->post([this, epoch] {
    if (--unpublished_ == 0) rendezvous_->publish(epoch->view);
  });
}

void Control::claim_tie(const std::shared_ptr<const Epoch>& epoch, const std::string& side) {
  loops_->clerk->post([this, epoch, side] {
    try {
      post([this, epoch, winner = rendezvous_->break_tie(epoch->view, side)] {
        if (term_->epoch == epoch) term_->agreement.tie_went_to(winner);
      });
    } catch (...) {
      // The store may be back before the agreement gives up.
      loops_->clerk->post_after(kClaimAgain, [this, epoch, side] {
        post([this, epoch, side] {
          if (term_->epoch == epoch) claim_tie(epoch, side);
        });
      });
      throw;
    }
  });
}

}  // namespace longgrain::hub
