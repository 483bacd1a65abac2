// A member that serves chunks and computes no gradients.
#pragma once

#include <memory>

#include "longgrain/hub/options.hpp"
#include "longgrain/hub/report.hpp"

namespace longgrain::hub {

/// A member that sums and updates chunks, and computes no gradients.
class Server {
 public:
  /// Waits until the job starts, or joins it if it runs. From then on it serves on its own threads.
  explicit Server(MemberOptions options);
  Server(const Server&) = delete;
  Server(Server&&) noexcept;
  Server& operator=(const Server&) = delete;
  Server& operator=(Server&&) noexcept;
  ~Server();

  /// Waits for up to `seconds`, and says whether the job has ended, as it does when its last worker
  /// leaves. Throws comm::NetworkError if this server cannot go on.
  bool wait(double seconds);

  /// The job's steps and members, and this server's traffic.
  [[nodiscard]] Status status() const;

  /// Hands this server's chunks over and leaves. The destructor does so too.
  void close();

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace longgrain::hub
