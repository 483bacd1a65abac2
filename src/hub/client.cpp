#include "longgrain/hub/client.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/text.hpp"
#include "hub/state_chunks.hpp"
#include "hub/worker.hpp"

namespace longgrain::hub {
namespace {

template <class T>
Job job_of(const std::vector<Tensor<T>>& tensors, const JobOptions& options) {
  const auto has_values = [](const Tensor<T>& tensor) { return tensor.values != nullptr; };
  Job job{options, sizeof(T) == 4 ? Precision::kFloat32 : Precision::kFloat64,
          std::ranges::any_of(tensors, has_values)};
  for (const Tensor<T>& tensor : tensors) {
    if (job.has_parameters && tensor.size > 0 && !has_values(tensor)) {
      reject("tensor ", job.sizes.size(), " has no values; give them for all tensors or for none");
    }
    job.sizes.push_back(tensor.size);
    job.groups.push_back(tensor.group);
  }
  return job;
}

template <class Items, class Pointer>
std::vector<std::byte*> bytes_of(const Items& items, const Pointer& pointer) {
  std::vector<std::byte*> arrays;
  arrays.reserve(items.size());
  for (const auto& item : items) {
    arrays.push_back(reinterpret_cast<std::byte*>(std::invoke(pointer, item)));
  }
  return arrays;
}

Call call_of(std::span<const train::Rule> rules) {
  return {Mode::kUpdate, {rules.begin(), rules.end()}};
}

Call call_of(Reduction reduction) {
  return {reduction == Reduction::kMean ? Mode::kMean : Mode::kSum};
}

template <class T>
Offer offer_of(const Blueprint& blueprint, const State<T>& state) {
  return {state.steps, split_state(blueprint, state), state.attachment};
}

}  // namespace

template <class T>
class Client<T>::Session : public Worker {
 public:
  using Worker::Worker;
};

template <class T>
Client<T>::Client(const std::vector<Tensor<T>>& tensors, ClientOptions options) {
  const Job job = job_of(tensors, options.job);
  session_ =
      std::make_unique<Session>(job, bytes_of(tensors, &Tensor<T>::values), std::move(options));
}

template <class T>
Client<T>::Client(Client&&) noexcept = default;
template <class T>
Client<T>& Client<T>::operator=(Client&&) noexcept = default;
template <class T>
Client<T>::~Client() = default;

template <class T>
bool Client<T>::joined_late() const {
  return session_->joined_late();
}

template <class T>
std::string Client<T>::take_snapshot() {
  return session_->take_snapshot();
}

template <class T>
void Client<T>::begin(std::span<const train::Rule> rules) {
  session_->begin(call_of(rules));
}

template <class T>
void Client<T>::begin(Reduction reduction) {
  session_->begin(call_of(reduction));
}

template <class T>
void Client<T>::push(int tensor, std::span<const T> gradient) {
  session_->push(tensor, std::as_bytes(gradient).data(), gradient.size());
}

template <class T>
void Client<T>::discard() {
  session_->discard();
}

template <class T>
StepReport Client<T>::step(std::span<const train::Rule> rules) {
  return session_->end_step(call_of(rules), {});
}

template <class T>
StepReport Client<T>::reduce(std::span<T* const> out, Reduction reduction) {
  const std::size_t tensors = session_->blueprint().job.sizes.size();
  if (out.size() != tensors)
    reject("out has ", out.size(), " arrays, but the hub has ", tensors, " tensors");
  return session_->end_step(call_of(reduction), bytes_of(out, std::identity()));
}

template <class T>
std::map<int, std::string> Client<T>::gather(std::string bytes) {
  return session_->gather(std::move(bytes));
}

template <class T>
State<T> Client<T>::state() {
  const Fetched fetched = session_->fetch();
  return {fetched.steps, join_state<T>(session_->blueprint(), fetched.chunks), {}};
}

template <class T>
std::string Client<T>::restore(const State<T>* state) {
  std::optional<Offer> offer;
  if (state != nullptr) offer = offer_of(session_->blueprint(), *state);
  std::optional<Restored> restored = session_->restore(std::move(offer));
  if (!restored) reject("no worker gave a state to restore");
  return std::move(restored->attachment);
}

template <class T>
void Client<T>::save(const std::filesystem::path& path, std::string attachment) {
  session_->require_between_steps("save");
  State<T> whole = state();
  whole.attachment = std::move(attachment);
  write_checkpoint(path, whole);
  session_->note_checkpoint(path, whole.steps);
}

template <class T>
std::string Client<T>::load(const std::filesystem::path& path) {
  session_->require_between_steps("load");
  std::optional<Offer> offer;
  std::exception_ptr unread;
  try {
    offer = std::visit([&](const auto& state) { return offer_of(session_->blueprint(), state); },
                       read_checkpoint(path));
  } catch (const std::exception&) {
    unread = std::current_exception();  // It does not matter if another worker can read the file.
  }
  std::optional<Restored> restored = session_->restore(std::move(offer));
  if (!restored) std::rethrow_exception(unread);
  if (restored->own) session_->note_checkpoint(path, session_->status().steps);
  return std::move(restored->attachment);
}

template <class T>
Status Client<T>::status() const {
  return session_->status();
}

template <class T>
void Client<T>::close() {
  if (session_) session_->close();
}

template class Client<float>;
template class Client<double>;

}  // namespace longgrain::hub
