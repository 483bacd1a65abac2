// Messages and collectives among a group of ranks. See threads.hpp and mpi.hpp for how to get one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "longgrain/comm/transport.hpp"

namespace longgrain::comm {

/// The deadline and the cancellation of a communicator's waits.
struct Options {
  double timeout = 60;  ///< Seconds that any one wait may last. It may be infinite.
  /// Asked about 20 times a second by a thread that waits. If true, the wait throws `Cancelled`.
  std::function<bool()> cancelled;
};

/// What one rank has begun to send and receive, in collectives too.
struct Traffic {
  std::int64_t messages_sent = 0;
  std::int64_t bytes_sent = 0;
  std::int64_t messages_received = 0;
  std::int64_t bytes_received = 0;

  bool operator==(const Traffic&) const = default;
  Traffic operator-(const Traffic& before) const {
    return {messages_sent - before.messages_sent, bytes_sent - before.bytes_sent,
            messages_received - before.messages_received, bytes_received - before.bytes_received};
  }
};

/// How the ranks' values are combined.
enum class Reduction : std::uint8_t { kSum, kMin, kMax };

/// A span, or a vector or array that is not a temporary.
template <class R>
concept Array = std::ranges::contiguous_range<R> && std::ranges::borrowed_range<R> &&
                std::is_trivially_copyable_v<std::ranges::range_value_t<R>>;

/// An Array of one of the types that can be reduced.
template <class R>
concept Numbers = Array<R> && (std::is_same_v<std::ranges::range_value_t<R>, float> ||
                               std::is_same_v<std::ranges::range_value_t<R>, double> ||
                               std::is_same_v<std::ranges::range_value_t<R>, std::int32_t> ||
                               std::is_same_v<std::ranges::range_value_t<R>, std::int64_t>);

/// A send or receive under way. Leave its array alone until it is done. To drop it before then is
/// for errors only: it may leave the job unable to communicate.
class [[nodiscard]] Request {
 public:
  Request() = default;  ///< One that is done.

  /// Throws NetworkError, which names the peer, if that is lost or outlasts the timeout.
  void wait();

  /// Whether it is done, without blocking. MPI may move a message only during calls like this.
  bool test();

 private:
  friend class Communicator;
  bool wait_for(double seconds);

  std::unique_ptr<Transfer> transfer_;
  std::shared_ptr<const Options> options_;
  int rank_ = 0;  // This and the peer are numbered as in the whole job.
  int peer_ = 0;
  std::size_t bytes_ = 0;
  bool sending_ = false;
};

/// One rank's end of a group, with messages and collectives. One thread at a time may use a
/// communicator. All its ranks call each collective, in the same order and with the same sizes.
class Communicator {
 public:
  static constexpr int kMaxTag = Transport::kMaxTag - 1;

  explicit Communicator(std::unique_ptr<Transport> transport, Options options = {});

  [[nodiscard]] int rank() const { return identity_.rank; }
  [[nodiscard]] int size() const { return identity_.size; }
  /// Whether another thread may use a communicator split from this one, at the same time.
  [[nodiscard]] bool concurrent() const { return identity_.concurrent; }

  [[nodiscard]] const Options& options() const { return *options_; }
  void set_options(Options options);

  /// This includes the traffic of communicators that were split from this one.
  [[nodiscard]] Traffic traffic() const;

  /// A send may stay pending until its receive is begun, and both must have the same size.
  template <Array R>
  Request send(R&& values, int to, int tag = 0) {
    return send_bytes(std::as_bytes(std::span(values)), to, checked_tag(tag));
  }
  template <Array R>
  Request receive(R&& values, int from, int tag = 0) {
    return receive_bytes(std::as_writable_bytes(std::span(values)), from, checked_tag(tag));
  }

  /// Waits until all ranks have called it.
  void barrier();

  /// Copies the root's array to all ranks.
  template <Array R>
  void broadcast(R&& values, int root) {
    broadcast_bytes(std::as_writable_bytes(std::span(values)), root);
  }

  /// In place. Every rank gets the same bits.
  template <Numbers R>
  void all_reduce(R&& values, Reduction reduction = Reduction::kSum) {
    all_reduce_span<std::ranges::range_value_t<R>>(values, reduction);
  }

  /// `values` is made of one block for each rank, of `counts[r]` elements. Afterwards this rank's
  /// block holds the result, and the others are scratch.
  template <Numbers R>
  void reduce_scatter(R&& values, std::span<const std::int64_t> counts,
                      Reduction reduction = Reduction::kSum) {
    reduce_scatter_span<std::ranges::range_value_t<R>>(values, counts, reduction);
  }

  /// With blocks as above, each rank brings its own and gets all the others.
  template <Array R>
  void all_gather(R&& values, std::span<const std::int64_t> counts) {
    all_gather_bytes(std::as_writable_bytes(std::span(values)), counts,
                     sizeof(std::ranges::range_value_t<R>));
  }

  /// One value from each rank.
  template <class T>
    requires Array<std::vector<T>&>
  [[nodiscard]] std::vector<T> all_gather(const T& own) {
    std::vector<T> all(size(), own);
    gather_small(std::as_writable_bytes(std::span(all)));
    return all;
  }

  /// Collective: each rank's node, numbered from 0 by first appearance.
  [[nodiscard]] std::vector<int> nodes();

  /// Collective: the ranks of one colour form a group, in the order of their keys and then of their
  /// ranks. It starts with these options, and its messages never meet those of another.
  [[nodiscard]] Communicator split(int colour, int key = 0);

  /// Ends all ranks of the job with this message. Where the process lives on, as with threads, it
  /// throws NetworkError, and so does each wait of the others.
  [[noreturn]] void abort(const std::string& message);

 private:
  struct Counters;
  static constexpr int kCollectiveTag = Transport::kMaxTag;

  static int checked_tag(int tag);
  void check_rank(const char* name, int rank) const;
  Request request(std::unique_ptr<Transfer> transfer, int peer, std::size_t bytes, bool sending);
  Request send_bytes(std::span<const std::byte> bytes, int to, int tag = kCollectiveTag);
  Request receive_bytes(std::span<std::byte> bytes, int from, int tag = kCollectiveTag);

  void shift(std::span<const std::byte> outgoing, std::span<std::byte> incoming, int distance);
  void broadcast_bytes(std::span<std::byte> bytes, int root);
  void gather_small(std::span<std::byte> bytes);
  void all_gather_bytes(std::span<std::byte> bytes, std::span<const std::int64_t> counts,
                        std::size_t element_bytes);
  template <class T>
  void all_reduce_span(std::span<T> values, Reduction reduction);
  template <class T>
  void reduce_scatter_span(std::span<T> values, std::span<const std::int64_t> counts,
                           Reduction reduction);

  std::unique_ptr<Transport> transport_;
  Transport::Identity identity_;
  std::vector<int> job_ranks_;  // For messages, which number the ranks as the whole job does.
  std::shared_ptr<const Options> options_;
  std::shared_ptr<Counters> counters_;
};

}  // namespace longgrain::comm
