#include "hub/control/survey_run.hpp"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "hub/sites.hpp"
#include "hub/survey.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::hub {

// What the two threads share.
struct SurveyRun::Board : std::enable_shared_from_this<Board> {
  Board(Loop& loop, Peers& of, View in) : control(&loop), peers(&of), view(std::move(in)) {}

  // Only the control thread sets `cancelled`, so its tasks read that without the lock.
  void on_control(std::function<void()> task) {
    control->post([self = shared_from_this(), task = std::move(task)] {
      if (!self->cancelled) task();
    });
  }

  std::vector<double> time(const machine::Round& round, std::int64_t bytes, int repeats) {
    std::unique_lock lock(mutex);
    answers.clear();
    on_control([this, round, bytes, repeats, number = ++serial] {
      for (const auto& [first, second] : round) {
        peers->send(view.members[first].id, Exchange{number, second, bytes, repeats});
        peers->send(view.members[second].id, Exchange{number, first, bytes, repeats});
      }
    });
    answered.wait(lock, [&] { return cancelled || answers.size() >= 2 * round.size(); });
    if (cancelled) throw Cancelled();
    std::vector<double> seconds;
    for (const auto& [first, second] : round) {
      seconds.push_back(std::max(answers[first], answers[second]));
    }
    return seconds;
  }

  Loop* control;
  Peers* peers;
  View view;
  std::mutex mutex;
  std::condition_variable answered;
  bool cancelled = false;
  std::int64_t serial = 0;
  std::map<int, double> answers;
};

SurveyRun::SurveyRun(Loop& control, Peers& peers, const View& view,
                     std::function<void(std::vector<Card>)> done)
    : board_(std::make_shared<Board>(control, peers, view)),
      thread_(std::nullopt, [board = board_](const std::exception_ptr& error) {
        board->on_control([error] { std::rethrow_exception(error); });
      }) {
  thread_.post([board = board_, done = std::move(done)] {
    std::vector<Card> members = board->view.members;
    const bool seek_racks =
        !racks_are_given(members) && std::ranges::any_of(members, is_unmeasured);
    survey(members, seek_racks, std::bind_front(&Board::time, board.get()));
    board->on_control([done, members] { done(members); });
  });
}

SurveyRun::~SurveyRun() {
  {
    const std::scoped_lock lock(board_->mutex);
    board_->cancelled = true;
  }
  board_->answered.notify_all();
}

void SurveyRun::receive(int from, const Exchanged& answer) {
  expect(std::isfinite(answer.seconds) && answer.seconds >= 0, "a malformed time");
  const std::scoped_lock lock(board_->mutex);
  if (answer.serial == board_->serial) board_->answers[from] = answer.seconds;
  board_->answered.notify_all();
}

}  // namespace longgrain::hub
