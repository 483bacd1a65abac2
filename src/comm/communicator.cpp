#include "longgrain/comm/communicator.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <string_view>

#include "base/text.hpp"
#include "comm/failure.hpp"

namespace longgrain::comm {

// Atomic, since communicators that share an ancestor may be on different threads.
struct Communicator::Counters {
  struct Direction {
    std::atomic<std::int64_t> messages = 0;
    std::atomic<std::int64_t> bytes = 0;
  };

  Direction sent;
  Direction received;
  std::shared_ptr<Counters> parent;
};

Communicator::Communicator(std::unique_ptr<Transport> transport, Options options)
    : transport_(std::move(transport)), counters_(std::make_shared<Counters>()) {
  if (!transport_) reject("transport is null");
  identity_ = transport_->identity();
  check_rank("the transport's rank", rank());
  job_ranks_.resize(size());
  std::iota(job_ranks_.begin(), job_ranks_.end(), 0);
  set_options(std::move(options));
}

void Communicator::set_options(Options options) {
  check_options(options);
  options_ = std::make_shared<const Options>(std::move(options));
}

Traffic Communicator::traffic() const {
  return {counters_->sent.messages, counters_->sent.bytes, counters_->received.messages,
          counters_->received.bytes};
}

int Communicator::checked_tag(int tag) {
  if (tag < 0 || tag > kMaxTag) reject("tag is ", tag, ", but must be from 0 to ", kMaxTag);
  return tag;
}

void Communicator::check_rank(const char* name, int rank) const {
  if (rank < 0 || rank >= size())
    reject(name, " is ", rank, ", but must be from 0 to ", size() - 1);
}

Request Communicator::request(std::unique_ptr<Transfer> transfer, int peer, std::size_t bytes,
                              bool sending) {
  for (Counters* counters = counters_.get(); counters; counters = counters->parent.get()) {
    Counters::Direction& direction = sending ? counters->sent : counters->received;
    ++direction.messages;
    direction.bytes += static_cast<std::int64_t>(bytes);
  }
  Request request;
  request.transfer_ = std::move(transfer);
  request.options_ = options_;
  request.rank_ = job_ranks_[rank()];
  request.peer_ = job_ranks_[peer];
  request.bytes_ = bytes;
  request.sending_ = sending;
  return request;
}

Request Communicator::send_bytes(std::span<const std::byte> bytes, int to, int tag) {
  check_rank("to", to);
  return request(transport_->send(bytes, to, tag), to, bytes.size(), true);
}

Request Communicator::receive_bytes(std::span<std::byte> bytes, int from, int tag) {
  check_rank("from", from);
  return request(transport_->receive(bytes, from, tag), from, bytes.size(), false);
}

std::vector<int> Communicator::nodes() {
  const std::vector<std::int64_t> lengths = all_gather<std::int64_t>(std::ssize(identity_.host));
  const std::size_t width = std::ranges::max(lengths);
  std::string names(width * size(), '\0');
  identity_.host.copy(names.data() + (width * rank()), width);
  gather_small(std::as_writable_bytes(std::span(names)));

  std::map<std::string_view, int> numbers;
  std::vector<int> nodes(size());
  for (int other = 0; other < size(); ++other) {
    const std::string_view name = std::string_view(names).substr(width * other, width);
    nodes[other] = numbers.try_emplace(name, static_cast<int>(numbers.size())).first->second;
  }
  return nodes;
}

Communicator Communicator::split(int colour, int key) {
  struct Wish {
    int colour;
    int key;
  };
  const std::vector<Wish> wishes = all_gather(Wish{colour, key});
  std::vector<int> members;
  for (int other = 0; other < size(); ++other) {
    if (wishes[other].colour == colour) members.push_back(other);
  }
  std::ranges::sort(members, {}, [&](int member) { return std::pair(wishes[member].key, member); });

  Communicator group(transport_->split(members), *options_);
  std::ranges::transform(members, group.job_ranks_.begin(),
                         [&](int member) { return job_ranks_[member]; });
  group.counters_->parent = counters_;
  return group;
}

void Communicator::abort(const std::string& message) {
  const std::string signed_message = failure(job_ranks_[rank()], message);
  transport_->abort(signed_message);
  throw NetworkError(signed_message);
}

}  // namespace longgrain::comm
