#include "comm/mpi_transfer.hpp"

#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "base/text.hpp"

namespace longgrain::comm {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> broken = false;

void require_unbroken() {
  if (broken) throw NetworkError("an unfinished message was dropped, so MPI cannot be used again");
}

// Before MPI 4 a count is an int. A longer message goes as one item of a type that is as long.
class Extent {
 public:
  explicit Extent(std::size_t bytes) {
    constexpr std::size_t kBlock = std::size_t{1} << 30;
    if (bytes <= kBlock) {
      count = static_cast<int>(bytes);
      return;
    }
    const std::size_t rest = bytes % kBlock;
    const std::array<int, 2> lengths = {static_cast<int>(bytes / kBlock), static_cast<int>(rest)};
    const std::array<MPI_Aint, 2> offsets = {0, static_cast<MPI_Aint>(bytes - rest)};
    MPI_Datatype block = MPI_DATATYPE_NULL;
    check_mpi(MPI_Type_contiguous(static_cast<int>(kBlock), MPI_BYTE, &block));
    const std::array<MPI_Datatype, 2> types = {block, MPI_BYTE};
    check_mpi(MPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(), &type));
    check_mpi(MPI_Type_commit(&type));
    check_mpi(MPI_Type_free(&block));
  }
  Extent(const Extent&) = delete;
  Extent& operator=(const Extent&) = delete;
  ~Extent() {
    if (type != MPI_BYTE) MPI_Type_free(&type);  // MPI keeps it until the message is done.
  }

  int count = 1;
  MPI_Datatype type = MPI_BYTE;
};

}  // namespace

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw NetworkError(concat("MPI failed: ", text.data()));
}

bool mpi_is_broken() { return broken; }

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): these requests are polled, never waited for
std::unique_ptr<Transfer> MpiTransfer::send(std::span<const std::byte> bytes, int to, int tag,
                                            MPI_Comm group) {
  require_unbroken();
  auto transfer = std::make_unique<MpiTransfer>();
  const Extent extent(bytes.size());
  check_mpi(
      MPI_Isend(bytes.data(), extent.count, extent.type, to, tag, group, &transfer->request_));
  return transfer;
}

std::unique_ptr<Transfer> MpiTransfer::receive(std::span<std::byte> bytes, int from, int tag,
                                               MPI_Comm group) {
  require_unbroken();
  auto transfer = std::make_unique<MpiTransfer>();
  transfer->expected_bytes_ = bytes.size();
  const Extent extent(bytes.size());
  check_mpi(
      MPI_Irecv(bytes.data(), extent.count, extent.type, from, tag, group, &transfer->request_));
  return transfer;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

std::unique_ptr<Transfer> MpiTransfer::duplicate(MPI_Comm group, MPI_Comm& copy) {
  require_unbroken();
  auto transfer = std::make_unique<MpiTransfer>();
  check_mpi(MPI_Comm_idup(group, &copy, &transfer->request_));
  return transfer;
}

// MPI takes back a receive that has met no message, and nothing else.
MpiTransfer::~MpiTransfer() {
  if (request_ == MPI_REQUEST_NULL || broken) return;
  if (expected_bytes_) MPI_Cancel(&request_);
  int done = 0;
  MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
  if (done == 0) broken = true;
}

// MPI has no wait with a deadline, and moves a message only while it is called. So this polls: at
// full speed for as long as latency matters, and then with naps that leave the core to others.
Transfer::State MpiTransfer::wait_for(std::chrono::duration<double> time) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    require_unbroken();
    int done = 0;
    MPI_Status status;
    const int code = MPI_Test(&request_, &done, &status);
    if (done != 0 || code != MPI_SUCCESS) return outcome(code, status);
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= time) return State::kPending;
    if (waited < 1ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(20us);
    }
  }
}

Transfer::State MpiTransfer::outcome(int code, const MPI_Status& status) const {
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  if (kind == MPI_ERR_TRUNCATE) return State::kWrongSize;
  if (kind != MPI_SUCCESS) return State::kLost;
  if (!expected_bytes_) return State::kDone;
  MPI_Count bytes = 0;
  check_mpi(MPI_Get_elements_x(&status, MPI_BYTE, &bytes));
  return std::cmp_equal(bytes, *expected_bytes_) ? State::kDone : State::kWrongSize;
}

}  // namespace longgrain::comm
