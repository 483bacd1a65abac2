// A client, without regard to the type of its numbers. All of it runs on the user's thread.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hub/footprint.hpp"
#include "hub/mirror.hpp"
#include "hub/node.hpp"

namespace longgrain::hub {

struct Request;

// A state that a worker offers to a restore.
struct Offer {
  std::int64_t steps = 0;
  std::vector<Kept> chunks;
  std::string attachment;
};

struct Restored {
  bool own = false;  // Whether this worker's offer was taken.
  std::string attachment;
};

class Worker {
 public:
  Worker(const Job& job, std::vector<std::byte*> parameters, ClientOptions options);

  [[nodiscard]] const Blueprint& blueprint() const { return *welcome_.blueprint; }
  [[nodiscard]] bool joined_late() const { return welcome_.round > 0; }
  [[nodiscard]] std::string take_snapshot() { return std::exchange(snapshot_, {}); }
  [[nodiscard]] Status status();

  void begin(Call call);
  void push(int tensor, const std::byte* gradient, std::size_t size);
  void discard();
  // `out` is for a sum or a mean.
  StepReport end_step(Call call, Mirror::Arrays out);

  std::map<int, std::string> gather(std::string bytes);
  Fetched fetch();
  // Nothing, if no worker offers a state.
  std::optional<Restored> restore(std::optional<Offer> offer);
  void note_checkpoint(const std::filesystem::path& path, std::int64_t steps);

  void require_between_steps(const char* call);
  void close() { node_.close(); }

 private:
  void send(std::vector<Piece> gradients);
  Outcome take_part(Request request, Mirror::Arrays out = {});
  Outcome await_outcome(Mode mode, Mirror::Arrays out);

  int rank_;
  std::function<std::string()> make_snapshot_;
  Footprint footprint_;
  Node node_;
  Welcome welcome_;
  Mirror mirror_;
  std::string snapshot_;
  std::int64_t round_;  // The next, as far as the user knows.
  std::int64_t steps_;
  std::int64_t skipped_ = 0;
  std::vector<bool> pushed_;
  bool stepping_ = false;  // Whether any is.
};

}  // namespace longgrain::hub
