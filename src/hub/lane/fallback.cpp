#include "hub/lane/fallback.hpp"

#include <filesystem>
#include <utility>

#include "base/text.hpp"
#include "hub/state_chunks.hpp"

namespace longgrain::hub {

Fallback::Fallback(Saved saved, std::function<void(std::string)> warn)
    : saved_(std::move(saved)), warn_(std::move(warn)) {}

bool Fallback::visible() const {
  std::error_code error;
  return std::filesystem::is_regular_file(saved_.path, error);
}

Moments Fallback::moments(const Blueprint& blueprint, int chunk) {
  std::call_once(once_, [&] { read(blueprint); });
  return kept_.empty() ? Moments{} : kept_[chunk].moments.value_or(Moments{});
}

void Fallback::read(const Blueprint& blueprint) {
  const auto split = [&](const auto& state) {
    if (state.steps != saved_.steps)
      reject("it is now of step ", state.steps, ", not ", saved_.steps);
    return split_state(blueprint, state);
  };
  try {
    kept_ = std::visit(split, read_checkpoint(saved_.path));
  } catch (const std::exception& error) {
    warn_(concat("the checkpoint ", saved_.path, " could not be used, so the optimizer state that ",
                 "was to come from it starts afresh: ", error.what()));
  }
}

}  // namespace longgrain::hub
