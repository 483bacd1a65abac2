// Collectives are made of sends and receives, so that every back end counts the same traffic,
// rounds alike, and can name the rank that it waits for. Each comment gives the cost for one of p
// ranks.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "base/index.hpp"
#include "base/text.hpp"
#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {
namespace {

// Below this many bytes for each rank, the latency of a ring outweighs the bytes that it saves.
constexpr std::size_t kRingBytes = 4096;

// An array cut into one block for each rank. Block numbers wrap around.
template <class T>
class Blocks {
 public:
  Blocks(std::span<T> values, std::span<const std::int64_t> counts, int ranks,
         std::size_t unit = 1) {
    if (std::ssize(counts) != ranks) {
      reject("counts has ", counts.size(), " entries, but there are ", ranks, " ranks");
    }
    const std::size_t total = values.size() / unit;
    for (const std::int64_t count : counts) {
      if (count < 0 || std::cmp_greater(count, values.size() / unit)) break;
      blocks_.push_back(values.first(count * unit));
      values = values.subspan(count * unit);
    }
    if (std::ssize(blocks_) != ranks || !values.empty()) {
      reject("counts must not be negative, and must add up to the ", total, " values");
    }
  }

  std::span<T> operator[](Index block) const {
    return blocks_[(block + std::ssize(blocks_)) % std::ssize(blocks_)];
  }

 private:
  std::vector<std::span<T>> blocks_;
};

// A NaN survives all three reductions.
template <class T>
void combine(std::span<T> into, const T* other, Reduction reduction) {
  const auto apply = [&](auto operation) {
    std::transform(into.begin(), into.end(), other, into.begin(), operation);
  };
  if (reduction == Reduction::kSum) {
    apply(std::plus<T>());
  } else if (reduction == Reduction::kMin) {
    apply([](T a, T b) { return b < a || std::isnan(b) ? b : a; });
  } else {
    apply([](T a, T b) { return b > a || std::isnan(b) ? b : a; });
  }
}

}  // namespace

// Sends to the rank `distance` ahead, and receives from the one as far behind.
void Communicator::shift(std::span<const std::byte> outgoing, std::span<std::byte> incoming,
                         int distance) {
  Request received = receive_bytes(incoming, (rank() - distance + size()) % size());
  Request sent = send_bytes(outgoing, (rank() + distance + size()) % size());
  received.wait();
  sent.wait();
}

// Dissemination: log2 p empty messages.
void Communicator::barrier() {
  for (int distance = 1; distance < size(); distance *= 2) shift({}, {}, distance);
}

// A binomial tree: up to log2 p whole copies.
void Communicator::broadcast_bytes(std::span<std::byte> bytes, int root) {
  check_rank("root", root);
  const int place = (rank() - root + size()) % size();
  const auto lowest_bit = place & -place;
  if (place != 0) receive_bytes(bytes, (place - lowest_bit + root) % size()).wait();
  const int reach = place == 0 ? static_cast<int>(std::bit_ceil<unsigned>(size())) : lowest_bit;
  for (int distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance < size()) send_bytes(bytes, (rank() + distance) % size()).wait();
  }
}

// Bruck's all-gather of equal blocks: log2 p messages.
void Communicator::gather_small(std::span<std::byte> bytes) {
  const std::size_t block = bytes.size() / size();
  std::ranges::rotate(bytes, bytes.begin() + (block * rank()));
  for (int held = 1; held < size(); held *= 2) {
    const std::size_t moved = block * std::min(held, size() - held);
    shift(bytes.first(moved), bytes.subspan(block * held, moved), -held);
  }
  std::ranges::rotate(bytes, bytes.end() - (block * rank()));
}

// A ring: p - 1 messages, which hold all blocks but one.
void Communicator::all_gather_bytes(std::span<std::byte> bytes,
                                    std::span<const std::int64_t> counts,
                                    std::size_t element_bytes) {
  const Blocks<std::byte> blocks(bytes, counts, size(), element_bytes);
  for (int turn = 0; turn + 1 < size(); ++turn) {
    shift(blocks[rank() - turn], blocks[rank() - turn - 1], 1);
  }
}

// A ring, at the same cost.
template <class T>
void Communicator::reduce_scatter_span(std::span<T> values, std::span<const std::int64_t> counts,
                                       Reduction reduction) {
  const Blocks<T> blocks(values, counts, size());
  std::vector<T> incoming(size() > 1 ? std::ranges::max(counts) : 0);
  for (int turn = 1; turn < size(); ++turn) {
    const std::span<T> block = blocks[rank() - turn - 1];
    shift(std::as_bytes(blocks[rank() - turn]),
          std::as_writable_bytes(std::span(incoming).first(block.size())), 1);
    combine(block, incoming.data(), reduction);
  }
}

// Two rings, or if the array is small a binomial tree up and down. Either way each element is
// finished on one rank and copied to the rest.
template <class T>
void Communicator::all_reduce_span(std::span<T> values, Reduction reduction) {
  if (values.size_bytes() >= kRingBytes * size()) {
    std::vector<std::int64_t> counts(size());
    const Range whole{0, std::ssize(values)};
    for (int other = 0; other < size(); ++other) counts[other] = whole.piece(other, size()).size();
    reduce_scatter_span(values, counts, reduction);
    all_gather(values, counts);
    return;
  }
  std::vector<T> incoming(values.size());
  for (int distance = 1; distance < size(); distance *= 2) {
    if ((rank() & distance) != 0) {
      send_bytes(std::as_bytes(values), rank() - distance).wait();
      break;
    }
    if (rank() + distance < size()) {
      receive_bytes(std::as_writable_bytes(std::span(incoming)), rank() + distance).wait();
      combine(values, incoming.data(), reduction);
    }
  }
  broadcast(values, 0);
}

using Counts = std::span<const std::int64_t>;
template void Communicator::all_reduce_span(std::span<float>, Reduction);
template void Communicator::all_reduce_span(std::span<double>, Reduction);
template void Communicator::all_reduce_span(std::span<std::int32_t>, Reduction);
template void Communicator::all_reduce_span(std::span<std::int64_t>, Reduction);
template void Communicator::reduce_scatter_span(std::span<float>, Counts, Reduction);
template void Communicator::reduce_scatter_span(std::span<double>, Counts, Reduction);
template void Communicator::reduce_scatter_span(std::span<std::int32_t>, Counts, Reduction);
template void Communicator::reduce_scatter_span(std::span<std::int64_t>, Counts, Reduction);

}  // namespace longgrain::comm
