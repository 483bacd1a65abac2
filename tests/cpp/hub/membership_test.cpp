// How a job starts, and how it goes on while members come and go.
#include <gtest/gtest.h>

#include <atomic>
#include <optional>

#include "hub/crew.hpp"
#include "hub/scratch.hpp"
#include "hub/throws.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::hub {
namespace {

using comm::NetworkError;

void expect_values(const Worker<>& worker, const std::vector<Ranks>& rosters) {
  EXPECT_LT(distance(worker.values, values_after(rosters)), kRounding<double>) << worker.rank;
}

TEST(HubStart, ListsWhoIsMissing) {
  Crew crew(4, 1);
  crew.together(2, [&](int number) {
    ClientOptions options = crew.options(2 * number);
    options.member.start_timeout = 1;
    const std::string complaint = complaint_of<NetworkError>([&] { const Worker worker(options); });
    EXPECT_SAYS(complaint, " and 3 are missing");
    if (number == 0) {
      EXPECT_SAYS(complaint, "1 of 1 server is missing");
    }
  });
}

TEST(HubStart, KeepsJobsOfOneStoreApartAndMakesTheirSecrets) {
  const Scratch scratch;
  Crew crew(2);
  crew.store = folder_store(scratch.path());
  crew.together(4, [&](int number) {
    ClientOptions options = crew.options(number % 2);
    options.member.job = number < 2 ? "one job" : "one/job";
    options.member.secret.clear();
    Worker worker(options);
    const int steps = 2 + (number / 2);
    while (worker.steps < steps) worker.step();
    expect_values(worker, std::vector<Ranks>(steps, {0, 1}));
  });
}

TEST(HubStart, IsFreshAfterAJobOfTheSameNameHasEnded) {
  Crew crew(2, 1);
  for (int run = 0; run < 2; ++run) {
    crew.run([&](int rank) {
      Worker worker(crew.options(rank));
      EXPECT_FALSE(worker.hub.joined_late());
      worker.step();
      expect_values(worker, {{0, 1}});
    });
  }
}

TEST(HubStart, MeasuresTheLinksFirst) {
  Crew crew(4);
  crew.job.probe = true;
  crew.run([&](int rank) {
    Worker worker(crew.options(rank));
    worker.step();
    expect_values(worker, {first_ranks(4)});
    EXPECT_SAYS(worker.heard(Event::Kind::kSurveyed), "MB/s");
  });
}

TEST(HubStart, CanBeCancelled) {
  Crew crew(2);
  ClientOptions options = crew.options(0);
  options.member.cancelled = [polls = 0]() mutable { return ++polls > 2; };
  EXPECT_THROW(const Worker worker(options), Cancelled);
  EXPECT_THROW(const Server server(options.member), Cancelled);
}

TEST(HubJob, TurnsAwayAnotherModelOrSecretAndGoesOn) {
  Crew crew(1);
  Worker worker(crew.options(0));
  crew.together(4, [&](int fault) {
    ClientOptions options = crew.options(1);
    Arrays<double> values = initial_values<double>(0);
    const auto join = [&] { return Client<double>(tensors_of(values), options); };
    if (fault == 0) {
      values[3].push_back(0);
      EXPECT_FAILS(join(), std::invalid_argument, "size of tensor 3 = 129, but the job has 128");
    } else if (fault == 1) {
      EXPECT_FAILS(Worker<float>(options), std::invalid_argument, "float32");
    } else if (fault == 2) {
      options.job.fixed_order = true;
      EXPECT_FAILS(join(), std::invalid_argument, "fixed_order");
    } else {
      options.member.secret = "theirs";
      options.member.start_timeout = 1;
      EXPECT_FAILS(join(), NetworkError, "another job name or secret");
    }
  });
  EXPECT_EQ(worker.step().ranks, Ranks{0});
  expect_values(worker, {{0}});
}

TEST(HubJob, GoesOnWithAllItsStateWhoeverLeaves) {
  for (const int leaver : {0, 1, 2}) {
    Crew crew(3);
    crew.job.replicate = leaver == 1;
    Ranks rest = first_ranks(3);
    std::erase(rest, leaver);
    crew.run([&](int rank) {
      Worker worker(crew.options(rank));
      while (worker.steps < (rank == leaver ? 2 : 4)) worker.step();
      if (rank == leaver) return;
      expect_values(worker, {{0, 1, 2}, {0, 1, 2}, rest, rest});
      EXPECT_SAYS(worker.heard(Event::Kind::kLeft), "worker " + std::to_string(leaver));
      EXPECT_EQ(worker.heard(Event::Kind::kLost), "");
    });
  }
}

TEST(HubJob, GoesOnWithAllItsStateWhenItsServersLeave) {
  Crew crew(2, 2);
  crew.job.replicate = false;
  std::atomic<std::int64_t> steps = 0;
  std::atomic<int> gone = 0;
  crew.together(4, [&](int number) {
    if (number >= 2) {
      Server server(crew.options(number).member);
      crew.await([&] { return steps >= number; });
      server.close();
      ++gone;
      return;
    }
    Worker worker(crew.options(number));
    OneProcess<double> one;
    while (worker.hub.gather(gone == 2 ? "gone" : "").at(0).empty() || one.steps < 4) {
      one.step(worker.step().ranks);
      steps = one.steps;
      crew.check();
    }
    one.step(worker.step().ranks);
    EXPECT_LT(distance(worker.values, one.values), 1e-9);
  });
}

TEST(HubJob, LetsInALateWorkerWithTheEldestsSnapshot) {
  for (const int servers : {0, 1}) {
    Crew crew(2, servers);
    std::atomic<std::int64_t> steps = 0;
    std::array<Arrays<double>, 3> results;
    std::jthread late([&] {
      crew.together(1, [&](int) {
        crew.await([&] { return steps >= 2; });
        Worker worker(crew.options(2));
        EXPECT_TRUE(worker.hub.joined_late());
        EXPECT_GE(worker.steps, 2);
        EXPECT_EQ(worker.hub.take_snapshot(), "0 at " + std::to_string(worker.steps));
        for (int step = 0; step < 2; ++step) EXPECT_EQ(worker.step().ranks, first_ranks(3));
        results[2] = worker.values;
      });
    });
    crew.run([&](int rank) {
      OneProcess<double> one;
      ClientOptions options = crew.options(rank);
      options.snapshot = [&] { return std::to_string(rank) + " at " + std::to_string(one.steps); };
      Worker worker(options);
      for (int together = 0; together < 2; crew.check()) {
        const Ranks ranks = worker.step().ranks;
        one.step(ranks);
        steps = one.steps;
        together += ranks.size() == 3 ? 1 : 0;
      }
      EXPECT_LT(distance(worker.values, one.values), 1e-9);
      EXPECT_SAYS(worker.heard(Event::Kind::kJoined), "worker 2");
      results[rank] = worker.values;
    });
    late.join();
    EXPECT_EQ(std::ranges::count(results, results[0]), 3);
  }
}

TEST(HubJob, ClosesStepsWithoutASlowWorkerWhichThenCatchesUp) {
  for (const int slow : {0, 2}) {
    Crew crew(3);
    crew.job.backup_workers = 1;
    Ranks rest = first_ranks(3);
    std::erase(rest, slow);
    std::atomic<int> done = 0;
    crew.run([&](int rank) {
      Worker worker(crew.options(rank));
      if (rank == slow) {
        crew.await([&] { return done == 2; });
        StepReport report = worker.step();
        EXPECT_FALSE(report.included);
        EXPECT_GE(report.steps, 2);  // Word of the last step may still be on its way.
        EXPECT_EQ(report.skipped, report.steps - 1);
        if (report.steps == 2) report = worker.step();
        EXPECT_EQ(report.steps, 3);
        EXPECT_EQ(report.ranks, rest);
        ++done;
      } else {
        while (worker.steps < 3) EXPECT_EQ(worker.step().ranks, rest);
        ++done;
      }
      expect_values(worker, {3, rest});
      crew.await([&] { return done == 3; });
    });
  }
}

TEST(HubJob, DropsAWorkerThatIsAliveButDoesNotCome) {
  Crew(2).together(2, [](int idler) {
    Crew crew(2);
    crew.job.patience = 3;
    std::atomic<bool> done = false;
    crew.run([&](int rank) {
      Worker worker(crew.options(rank));
      worker.step();
      if (rank == idler) {
        crew.await([&] { return done.load(); });
        EXPECT_FAILS(worker.step(), NetworkError, "patience");
        EXPECT_THROW(worker.step(), NetworkError);
        expect_values(worker, {{0, 1}});
      } else {
        EXPECT_EQ(worker.step().ranks, Ranks{rank});
        done = true;
        expect_values(worker, {{0, 1}, {rank}});
      }
    });
  });
}

TEST(HubJob, GoesOnWithoutTheGradientOfAWorkerThatIsCancelled) {
  Crew crew(3);
  std::atomic<bool> gone = false;
  crew.run([&](int rank) {
    bool armed = false;
    ClientOptions options = crew.options(rank);
    if (rank == 0) options.member.cancelled = [&] { return armed; };
    Worker worker(options);
    worker.step();
    if (rank == 0) {
      armed = true;
      EXPECT_THROW(worker.step(), Cancelled);
      gone = true;
      expect_values(worker, {{0, 1, 2}});
      return;
    }
    crew.await([&] { return gone.load(); });
    worker.step();
    expect_values(worker, {{0, 1, 2}, {1, 2}});
  });
}

}  // namespace
}  // namespace longgrain::hub
