#include "hub/control/chronicle.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "hub/job.hpp"
#include "hub/sites.hpp"

namespace longgrain::hub {
namespace {

std::string head_count(const View& view) {
  const auto workers = std::ranges::count_if(view.members, works);
  const auto servers = std::ranges::count(view.members, false, &Card::retiring) - workers;
  return counted(workers, "worker") + (servers > 0 ? " and " + counted(servers, "server") : "");
}

std::string findings(const Epoch& epoch) {
  const std::vector<Card>& members = epoch.view.members;
  const std::vector<int> racks = racks_of(members);
  std::set<int> distinct;
  int slowest = 0;
  double fastest = 0;
  for (int place = 0; place < epoch.size() && !members[place].retiring; ++place) {
    distinct.insert(racks[place]);
    fastest = std::max(fastest, members[place].bandwidth);
    if (members[place].bandwidth < members[slowest].bandwidth) slowest = place;
  }
  return concat("the links were measured: ", counted(std::ssize(distinct), "rack"), ", at up to ",
                std::round(fastest / 1e5) / 10, " MB/s; the slowest is ", name_of(members[slowest]),
                " at ", std::round(members[slowest].bandwidth / 1e5) / 10, " MB/s, which owns ",
                std::round(100 * epoch.layout.share(slowest)), "% of the model");
}

}  // namespace

void Chronicle::installed(const Epoch* before, const Epoch& epoch, const Suspects& suspects) {
  const View& view = epoch.view;
  show(epoch);
  if (before != nullptr) {
    log_changes(before->view, view, suspects);
    if (before->view.surveying && !view.surveying && view.members.front().bandwidth > 0) {
      desk_->log(Event::Kind::kSurveyed, findings(epoch));
    }
  } else if (view.epoch == 1) {
    desk_->log(Event::Kind::kStarted, "the job started with " + head_count(view));
  } else {
    desk_->log(Event::Kind::kStarted,
               concat(name_of(view.members[epoch.self]), " joined after step ", view.steps,
                      "; the job has ", head_count(view)));
  }
}

void Chronicle::log_changes(const View& before, const View& view, const Suspects& suspects) {
  const auto log = [&](Event::Kind kind, const Card& card, const char* verb,
                       const std::string& why) {
    desk_->log(kind, concat(name_of(card), verb, " after step ", view.steps, why, "; the job has ",
                            head_count(view)));
  };
  for (const Card& card : before.members) {
    if (card.retiring || view.find(card.id) >= 0) continue;
    const auto suspect = suspects.find(card.id);
    log(Event::Kind::kLost, card, " was lost",
        suspect == suspects.end() ? "" : concat(" (", suspect->second, ")"));
  }
  for (const Card& card : view.members) {
    if (card.retiring) log(Event::Kind::kLeft, card, " left", "");
    if (card.since == view.epoch) log(Event::Kind::kJoined, card, " joined", "");
  }
}

void Chronicle::recovered(const Recovery& recovery, const std::optional<Saved>& saved) {
  std::string text;
  const auto add = [&text](std::int64_t chunks, const std::string& whence) {
    if (chunks == 0) return;
    text += concat(text.empty() ? "the optimizer state of " : ", and that of ",
                   counted(chunks, "chunk"), whence);
  };
  add(recovery.replica, " was recovered from a replica");
  add(recovery.checkpoint,
      " was recovered from the checkpoint" +
          (saved ? concat(" ", saved->path, " of step ", saved->steps) : std::string()));
  add(recovery.afresh, " had no replica or checkpoint, and starts afresh");
  if (!text.empty()) desk_->log(Event::Kind::kRecovered, text);
}

void Chronicle::committed(const View& view, const Commit& commit, std::int64_t steps) {
  desk_->open([&](Tray& tray) {
    tray.status.steps = steps;
    const std::size_t count = std::min(commit.late_seconds.size(), tray.status.members.size());
    for (std::size_t place = 0; place < count; ++place) {
      double& late = late_seconds_[view.members[place].id];
      late += commit.late_seconds[place];
      tray.status.members[place].late_seconds = late;
    }
  });
}

void Chronicle::show(const Epoch& epoch) {
  const View& view = epoch.view;
  std::erase_if(late_seconds_, [&](const auto& entry) { return view.find(entry.first) < 0; });
  const std::vector<int> racks = racks_of(view.members);
  Status status{view.steps, view.epoch};
  for (int place = 0; place < epoch.size(); ++place) {
    const Card& card = view.members[place];
    if (card.retiring) continue;
    status.members.push_back({card.worker, card.rank, card.host, racks[place],
                              epoch.layout.share(place), late_seconds_[card.id]});
  }
  desk_->open([&](Tray& tray) { tray.status = std::move(status); });
}

}  // namespace longgrain::hub
