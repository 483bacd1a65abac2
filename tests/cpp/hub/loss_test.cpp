// Jobs that lose a member without warning, and jobs that get calls from outside.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "hub/crew.hpp"
#include "hub/hand_peer.hpp"
#include "hub/messages.hpp"
#include "hub/rendezvous.hpp"
#include "hub/scratch.hpp"
#include "hub/throws.hpp"

namespace longgrain::hub {
namespace {

// A member in a process of its own. Make it before any thread.
class Victim {
 public:
  explicit Victim(const std::function<void()>& body) : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ > 0) return;
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << "the victim: " << error.what();
    }
    _exit(1);
  }
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;
  ~Victim() {
    signal(SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  void signal(int number) const { kill(id_, number); }

 private:
  pid_t id_;
};

struct Trial {
  int victim = 0;  // Past the workers, it is a server.
  int signal = SIGKILL;
  int delay_microseconds = 0;  // From the end of the second step.
};

// All survivors hear the same, though not at the same moment.
std::int64_t lost_after(const Worker<>& worker) {
  const std::string line = worker.heard(Event::Kind::kLost);
  const std::string words = "was lost after step ";
  return line.empty() ? INT64_MAX : std::stoll(line.substr(line.find(words) + words.size()));
}

// Returns what the eldest survivor heard of the recovery.
std::string survive(
    Crew& crew, const Trial& trial,
    const std::function<void(Worker<>&)>& after_two_steps = [](Worker<>&) {}) {
  const Scratch scratch;
  crew.store = folder_store(scratch.path());
  const int workers = crew.job.workers;
  const Victim victim([&] {
    crew.play(trial.victim, [&](int rank) {
      for (Worker worker(crew.options(rank));; crew.check()) worker.step();
    });
  });

  std::atomic<bool> armed = false;
  std::vector<Arrays<double>> results(workers);
  std::string recovery;
  const int eldest = trial.victim == 0 ? 1 : 0;
  const auto work = [&](int rank) {
    Worker worker(crew.options(rank));
    OneProcess<double> one;
    for (; worker.steps - 3 < lost_after(worker); crew.check()) {
      one.step(worker.step().ranks);
      // With no replica, lost state is not made good, and only the survivors' agreement holds.
      ASSERT_TRUE(!crew.job.replicate || distance(worker.values, one.values) < 1e-9) << one.steps;
      if (one.steps != 2 || rank != eldest) continue;
      after_two_steps(worker);
      armed = true;
    }
    results[rank] = worker.values;
    if (rank == eldest) recovery = worker.heard(Event::Kind::kRecovered);
  };
  crew.together(workers + crew.job.servers, [&](int number) {
    if (number != trial.victim) {
      crew.play(number, work);
      return;
    }
    crew.await([&] { return armed.load(); });
    std::this_thread::sleep_for(std::chrono::microseconds(trial.delay_microseconds));
    victim.signal(trial.signal);
  });
  EXPECT_EQ(std::ranges::count(results, results[eldest]), workers - (trial.victim < workers));
  return recovery;
}

TEST(HubLoss, AtARandomPointLeavesTheRestEqualToOneProcess) {
  for (int number = 0; number < 24; ++number) {
    std::mt19937 random(number);
    Crew crew(number % 4 == 0 ? 2 : 4, number % 3 == 0 ? 2 : 0);
    crew.racks = number % 2 == 0 ? 0 : 2;
    crew.threads = 1 + static_cast<int>(random() % 2);
    const Trial trial{static_cast<int>(random() % (crew.job.workers + crew.job.servers)), SIGKILL,
                      static_cast<int>(random() % 3000)};
    SCOPED_TRACE(number);
    const std::string recovery = survive(crew, trial);
    if (crew.job.servers == 0 || trial.victim >= crew.job.workers) {
      EXPECT_SAYS(recovery, "from a replica");
    }
  }
}

TEST(HubLoss, OfALeaderThatFallsSilentIsSurvived) {
  Crew crew(3);
  crew.job.timeout = 4;
  EXPECT_SAYS(survive(crew, {0, SIGSTOP}), "from a replica");
}

TEST(HubLoss, WithNoReplicaFallsBackOnTheCheckpointIfThereIsOne) {
  const Scratch scratch;
  Crew crew(3);
  crew.job.replicate = false;
  EXPECT_SAYS(survive(crew, {1}), "starts afresh");
  const auto save = [&](Worker<>& worker) { worker.hub.save(scratch / "run.hub"); };
  EXPECT_SAYS(survive(crew, {1}, save), "run.hub of step 2");
}

TEST(HubCallers, ThatBreakTheProtocolAreShutOutWhileTheJobGoesOn) {
  Crew crew(2);
  const auto pester = [&](const Contact& host, const std::function<void()>& step) {
    std::vector<HandPeer> crowd;
    while (crowd.size() < 2 * Listener::kMaxStrangers) {
      std::ignore = crowd.emplace_back(host.address).read<Challenge>();
    }
    EXPECT_FAILS(HandPeer(host.address).prove("theirs", {9, host.id}), ProtocolError, "secret");
    step();

    const Block beat = encode(Heartbeat{});
    for (const Frame& bad : {Frame{Kind::kMessage}, Frame{Kind::kGradient, 1, 0, 1, 1, beat}}) {
      const HandPeer peer(host.address);
      peer.prove("ours", {9, host.id});
      peer.write(bad);
      // With heartbeats, since silence would end the connection anyway.
      for (; !peer.is_shut_out(100); crew.check()) peer.write(Frame{.payload = beat});
    }
    const HandPeer outsider(host.address);
    outsider.prove("ours", {9, host.id, 1, 0});
    EXPECT_TRUE(outsider.is_shut_out());
    step();
  };
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    const std::int64_t epoch = worker.hub.status().epoch;
    if (rank == 1) pester(Rendezvous(crew.member()).contacts().at(0), [&] { worker.step(); });
    while (worker.steps < 2) worker.step();
    EXPECT_EQ(worker.hub.status().epoch, epoch);
    EXPECT_LT(distance(worker.values, values_after({2, {0, 1}})), kRounding<double>);
    std::ignore = worker.hub.gather({});
  });
}

}  // namespace
}  // namespace longgrain::hub
