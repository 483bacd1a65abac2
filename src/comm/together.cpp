#include "comm/together.hpp"

#include <algorithm>

#include "comm/failure.hpp"
#include "longgrain/base/errors.hpp"

namespace longgrain::comm {
namespace {

enum class Fault : std::uint8_t { kNone, kBadInput, kMemory, kOther };

}  // namespace

void together(Communicator& communicator, const std::function<void()>& work) {
  Fault own = Fault::kNone;
  std::string message;
  try {
    work();
  } catch (const std::invalid_argument& error) {
    own = Fault::kBadInput;
    message = error.what();
  } catch (const std::bad_alloc& error) {
    own = Fault::kMemory;
    message = error.what();
  } catch (const std::exception& error) {
    if (communicator.size() == 1 || dynamic_cast<const Cancelled*>(&error)) throw;
    own = Fault::kOther;
    message = error.what();
  }

  const std::vector<Fault> faults = communicator.all_gather(own);
  const auto failed = [](Fault fault) { return fault != Fault::kNone; };
  const auto first = std::ranges::find_if(faults, failed);
  if (first == faults.end()) return;
  const auto rank = static_cast<int>(first - faults.begin());
  message.resize(communicator.all_gather(message.size())[rank]);
  communicator.broadcast(message, rank);
  if (!std::ranges::all_of(faults, failed)) message = failure(rank, message);

  if (*first == Fault::kBadInput) throw std::invalid_argument(message);
  if (*first == Fault::kMemory) throw OutOfMemory(message);
  throw std::runtime_error(message);
}

}  // namespace longgrain::comm
