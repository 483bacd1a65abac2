#pragma once

#include <mpi.h>

#include <optional>

#include "longgrain/comm/transport.hpp"

namespace longgrain::comm {

// Throws NetworkError with MPI's words, unless `code` is MPI_SUCCESS.
void check_mpi(int code);

// Whether this process has dropped a transfer that MPI could not take back. MPI may then still use
// the memory, so we call it no more, except to abort.
bool mpi_is_broken();

class MpiTransfer final : public Transfer {
 public:
  static std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag,
                                        MPI_Comm group);
  static std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag,
                                           MPI_Comm group);
  static std::unique_ptr<Transfer> duplicate(MPI_Comm group, MPI_Comm& copy);

  ~MpiTransfer() override;
  State wait_for(std::chrono::duration<double> time) override;

 private:
  [[nodiscard]] State outcome(int code, const MPI_Status& status) const;

  MPI_Request request_ = MPI_REQUEST_NULL;
  std::optional<std::size_t> expected_bytes_;  // Only a receive has this.
};

}  // namespace longgrain::comm
