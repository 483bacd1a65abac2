// A worker of synchronous training. docs/hub.md has the protocol and the rules for lost members.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "longgrain/hub/options.hpp"
#include "longgrain/hub/report.hpp"
#include "longgrain/hub/state.hpp"
#include "longgrain/train/fused.hpp"

namespace longgrain::hub {

/// One array of parameters, or only its size.
template <class T>
struct Tensor {
  std::int64_t size = 0;
  /// The parameters, which must outlive the client. Only its calls write to them, and it does not
  /// see the user's own changes: use restore(). If null in every tensor, the hub only sums.
  T* values = nullptr;
  int group = 0;  ///< Which of a step's rules updates it.
};

/// What `Client::reduce` makes of the workers' gradients.
enum class Reduction : std::uint8_t { kSum, kMean };

/// A worker of synchronous training. T is float or double. Use a client from one thread at a time,
/// and not in a forked child.
///
/// Bad arguments throw std::invalid_argument and change nothing. A worker that cannot go on with
/// the job throws comm::NetworkError, from then on, and its parameters are those of a whole step.
template <class T>
class Client {
 public:
  /// Waits until the job starts, or joins it if it runs. The parameters then are the job's, which
  /// begin as those of rank 0.
  Client(const std::vector<Tensor<T>>& tensors, ClientOptions options);
  Client(const Client&) = delete;
  Client(Client&&) noexcept;
  Client& operator=(const Client&) = delete;
  Client& operator=(Client&&) noexcept;
  ~Client();

  /// Whether the job was running before this worker came.
  [[nodiscard]] bool joined_late() const;
  /// What ClientOptions::snapshot gave on the eldest worker. Hands it over once.
  [[nodiscard]] std::string take_snapshot();

  /// Optional, before the first push: says how the step will end, so that servers can work on
  /// chunks as they arrive. If the step ends otherwise it is still right, and such notice is
  /// ignored from then on.
  void begin(std::span<const train::Rule> rules);
  void begin(Reduction reduction);

  /// Copies a gradient and starts to send it. At most once for each tensor in a step. Throws
  /// OutOfMemory, and sends nothing, if the step would not fit.
  void push(int tensor, std::span<const T> gradient);
  /// Takes back all that was pushed in this step. The others' transfers start again, so it is slow.
  void discard();

  /// Updates each tensor by the rule of its group from the workers' mean gradient, in which one
  /// that was not pushed counts as zero. Collective. A tensor that no worker pushed is left alone.
  /// Where the workers' rules differ, the eldest's hold.
  StepReport step(std::span<const train::Rule> rules);
  /// Ends the step by writing each tensor's reduced gradient to `out`, alike on all workers.
  /// Collective. Null pointers, and tensors that no worker pushed, are passed over.
  StepReport reduce(std::span<T* const> out, Reduction reduction);

  /// Every worker's bytes, by rank. Collective, between steps.
  [[nodiscard]] std::map<int, std::string> gather(std::string bytes);

  /// Fetches the optimizer state from the servers, between steps. Other workers need not take part.
  [[nodiscard]] State<T> state();
  /// Gives the job the state of the eldest worker that offers one, and returns its attachment.
  /// Collective, between steps.
  std::string restore(const State<T>* state);

  /// Writes state() to a file, from which lost optimizer state is then recovered if no replica has
  /// it. Other workers need not take part.
  void save(const std::filesystem::path& path, std::string attachment = {});
  /// Restores from a file, which one worker must be able to read. Collective.
  std::string load(const std::filesystem::path& path);

  /// The job's steps and members, and this worker's traffic.
  [[nodiscard]] Status status() const;

  /// Hands this worker's chunks over and leaves. The destructor does so too.
  void close();

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

extern template class Client<float>;
extern template class Client<double>;

}  // namespace longgrain::hub
