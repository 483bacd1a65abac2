#include <algorithm>
#include <cmath>
#include <numeric>

#include "hub/shares.hpp"
#include "hub/survey.hpp"

namespace longgrain::hub {
namespace {

constexpr std::size_t kFirstSteps = 3;
constexpr std::size_t kRecentSteps = 5;
constexpr double kSlower = 1.4;
constexpr double kMargin = 0.02;  // Seconds. Less is jitter, and would not repay a survey.
// Seconds. Both double with each survey that changes nothing.
constexpr double kPause = 10;
constexpr double kLookAgain = 60;
constexpr int kMaxDoublings = 5;

}  // namespace

void Watch::restart(const std::vector<Card>& members, double now) {
  std::vector<int> all(members.size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<double> speeds = relative_speeds(members, all);
  std::map<MemberId, Finding> findings;
  for (const int member : all) {
    if (!members[member].retiring) {
      findings[members[member].id] = {members[member].rack, speeds[member]};
    }
  }

  if (is_news(findings)) {
    in_vain_ = 0;
    quiet_until_ = now;
  } else if (asked_) {
    in_vain_ = std::min(in_vain_ + 1, kMaxDoublings);
    quiet_until_ = now + std::ldexp(kPause, in_vain_);
  }
  // A host that was relieved of its chunks does not show in the steps' times when it recovers.
  const bool uneven =
      std::ranges::any_of(findings, [](const auto& finding) { return finding.second.speed != 1; });
  look_again_at_ =
      uneven ? now + std::ldexp(kLookAgain, in_vain_) : std::numeric_limits<double>::infinity();
  findings_ = std::move(findings);
  recent_.clear();
  usual_ = -1;
  asked_ = false;
}

bool Watch::note(double seconds, double now) {
  recent_.push_back(seconds);
  if (recent_.size() > kRecentSteps) recent_.erase(recent_.begin());
  if (usual_ < 0 && recent_.size() == kFirstSteps) usual_ = median(recent_);
  const bool slowed = recent_.size() == kRecentSteps &&
                      median(recent_) > std::max(kSlower * usual_, usual_ + kMargin);
  if (now < quiet_until_ || (!slowed && now < look_again_at_)) return false;
  asked_ = true;
  quiet_until_ = now + kPause;  // In case no survey follows.
  return true;
}

bool Watch::is_news(const std::map<MemberId, Finding>& findings) const {
  return std::ranges::any_of(findings, [&](const auto& entry) {
    const auto before = findings_.find(entry.first);
    if (before == findings_.end()) return false;
    const auto [slower, faster] = std::minmax(before->second.speed, entry.second.speed);
    return before->second.rack != entry.second.rack || faster > kNoise * slower;
  });
}

}  // namespace longgrain::hub
