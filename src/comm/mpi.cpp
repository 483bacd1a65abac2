#include "longgrain/comm/mpi.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <thread>

#include "base/text.hpp"
#include "comm/failure.hpp"
#include "comm/mpi_transfer.hpp"

namespace longgrain::comm {
namespace {

// Asks a query of the form MPI_Something(arguments..., int* answer).
template <class Query, class... Arguments>
int ask(Query query, Arguments... arguments) {
  int answer = 0;
  check_mpi(query(arguments..., &answer));
  return answer;
}

void abort_job(const std::string& message) {
  std::cerr << concat("longgrain: ", message, '\n') << std::flush;
  // A launcher that is told to abort may drop the output that it has not yet forwarded.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

// Under another MPI's launcher, each process would run alone and say nothing.
void require_own_launcher() {
  if (ask(MPI_Comm_size, MPI_COMM_WORLD) > 1) return;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* launched = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any
    if (launched == nullptr) continue;
    if (std::string_view(launched) == "1") return;  // An outer launcher may have started more.
    throw std::runtime_error(concat(name, " is ", launched,
                                    ", but MPI sees 1 rank; start the program with the mpiexec",
                                    " of the MPI that it was built with"));
  }
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm owned) : group_(owned) {
    check_mpi(MPI_Comm_set_errhandler(group_, MPI_ERRORS_RETURN));
  }
  ~MpiTransport() override {
    int finalised = 0;
    MPI_Finalized(&finalised);
    if (finalised == 0 && !mpi_is_broken()) MPI_Comm_free(&group_);
  }

  [[nodiscard]] Identity identity() const override {
    std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
    const int length = ask(MPI_Get_processor_name, host.data());
    return {ask(MPI_Comm_rank, group_), ask(MPI_Comm_size, group_),
            std::string(host.data(), length), ask(MPI_Query_thread) == MPI_THREAD_MULTIPLE};
  }

  std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag) override {
    return MpiTransfer::send(bytes, to, tag, group_);
  }

  std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag) override {
    return MpiTransfer::receive(bytes, from, tag, group_);
  }

  // This cannot have a deadline, but every rank has just been heard from.
  std::unique_ptr<Transport> split(std::span<const int> members) override {
    const auto place = std::ranges::find(members, ask(MPI_Comm_rank, group_)) - members.begin();
    MPI_Comm part = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split(group_, members.front(), static_cast<int>(place), &part));
    return std::make_unique<MpiTransport>(part);
  }

  void abort(const std::string& message) override { abort_job(message); }

 private:
  MPI_Comm group_;
};

}  // namespace

Communicator from_mpi(MPI_Comm communicator, const Options& options) {
  if (ask(MPI_Initialized) == 0 || ask(MPI_Finalized) != 0) {
    throw std::logic_error("from_mpi must be called between MPI_Init_thread and MPI_Finalize");
  }
  if (communicator == MPI_COMM_NULL) reject("communicator is MPI_COMM_NULL");
  if (ask(MPI_Comm_test_inter, communicator) != 0) reject("communicator is an intercommunicator");
  check_options(options);
  require_own_launcher();
  MPI_Comm copy = MPI_COMM_NULL;
  const std::chrono::duration<double> timeout(options.timeout);
  if (MpiTransfer::duplicate(communicator, copy)->wait_for(timeout) != Transfer::State::kDone) {
    throw NetworkError(concat("not all ranks called from_mpi within ", options.timeout, " s"));
  }
  return Communicator(std::make_unique<MpiTransport>(copy), options);
}

void run_mpi(const std::function<void(Communicator&)>& body, const Options& options) {
  if (ask(MPI_Initialized) != 0) {
    throw std::logic_error("MPI has been started before; use from_mpi instead of run_mpi");
  }
  ask(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_MULTIPLE);
  const int rank = ask(MPI_Comm_rank, MPI_COMM_WORLD);
  try {
    Communicator world = from_mpi(MPI_COMM_WORLD, options);
    body(world);
    if (mpi_is_broken()) throw NetworkError("a message was left unfinished");
  } catch (...) {
    abort_job(current_failure(rank));
  }
  MPI_Finalize();
}

}  // namespace longgrain::comm
