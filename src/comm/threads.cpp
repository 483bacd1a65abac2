#include "longgrain/comm/threads.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "base/text.hpp"
#include "comm/failure.hpp"
#include "comm/switchboard.hpp"

namespace longgrain::comm {
namespace {

class ThreadTransfer final : public Transfer {
 public:
  ThreadTransfer(std::shared_ptr<Switchboard> board, const Switchboard::Call& call)
      : board_(std::move(board)), call_(call) {
    board_->post(call_);
  }
  ~ThreadTransfer() override { board_->withdraw(call_); }

  State wait_for(std::chrono::duration<double> time) override {
    return board_->wait_for(call_, time);
  }

 private:
  std::shared_ptr<Switchboard> board_;
  Switchboard::Call call_;
};

class ThreadTransport final : public Transport {
 public:
  // `members` and `self` are ranks of the whole job.
  ThreadTransport(std::shared_ptr<Switchboard> board, int context, std::vector<int> members,
                  int self)
      : board_(std::move(board)), context_(context), members_(std::move(members)), self_(self) {}

  [[nodiscard]] Identity identity() const override {
    const auto rank = std::ranges::find(members_, self_) - members_.begin();
    return {static_cast<int>(rank), static_cast<int>(members_.size()), "this process", true};
  }

  std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag) override {
    return post({.route = {context_, self_, members_[to], tag}, .sending = true, .source = bytes});
  }

  std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag) override {
    return post({.route = {context_, members_[from], self_, tag}, .target = bytes});
  }

  // The groups of one split can share a context, since they have no rank in common.
  std::unique_ptr<Transport> split(std::span<const int> members) override {
    std::vector<int> job_ranks;
    for (const int member : members) job_ranks.push_back(members_[member]);
    return std::make_unique<ThreadTransport>(board_, board_->context_after(context_, splits_++),
                                             std::move(job_ranks), self_);
  }

  void abort(const std::string& message) override { board_->abort(message); }

 private:
  std::unique_ptr<Transfer> post(const Switchboard::Call& call) {
    return std::make_unique<ThreadTransfer>(board_, call);
  }

  std::shared_ptr<Switchboard> board_;
  int context_;
  std::vector<int> members_;
  int self_;
  int splits_ = 0;
};

}  // namespace

void run_threads(int ranks, const std::function<void(Communicator&)>& body,
                 const Options& options) {
  if (ranks < 1 || ranks > kMaxThreadRanks) {
    reject("ranks is ", ranks, ", but must be from 1 to ", kMaxThreadRanks);
  }
  const auto board = std::make_shared<Switchboard>(ranks);
  std::vector<int> everyone(ranks);
  std::iota(everyone.begin(), everyone.end(), 0);

  // The error is recorded before the others are told, so that theirs cannot come first.
  std::mutex mutex;
  std::exception_ptr first_error;
  const auto fail = [&](int rank) {
    const std::scoped_lock lock(mutex);
    if (!first_error) first_error = std::current_exception();
    board->abort(current_failure(rank));
  };
  const auto run = [&](int rank) {
    try {
      Communicator world(std::make_unique<ThreadTransport>(board, 0, everyone, rank), options);
      body(world);
    } catch (...) {
      fail(rank);
    }
    board->retire(rank);
  };

  std::vector<std::thread> threads;
  try {
    for (int rank = 1; rank < ranks; ++rank) threads.emplace_back(run, rank);
    run(0);
  } catch (...) {  // The system has no more threads.
    fail(0);
  }
  for (std::thread& thread : threads) thread.join();
  if (first_error) std::rethrow_exception(first_error);
  if (const auto message = board->aborted()) throw NetworkError(*message);
}

}  // namespace longgrain::comm
