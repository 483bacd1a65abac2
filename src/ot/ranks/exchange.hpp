// Collectives on vectors whose sizes only their senders know.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::ot {

// Gives every rank the values of rank 0.
template <class T>
  requires std::is_trivially_copyable_v<T>
void share(comm::Communicator& ranks, T& value) {
  ranks.broadcast(std::span(&value, 1), 0);
}

template <class Values>
  requires requires(Values values) { values.resize(0); }
void share(comm::Communicator& ranks, Values& values) {
  std::size_t size = values.size();
  share(ranks, size);
  values.resize(size);
  if (size > 0) ranks.broadcast(values, 0);
}

template <class T>
void send_all(comm::Communicator& ranks, const std::vector<T>& values, int to) {
  const std::size_t size = values.size();
  ranks.send(std::span(&size, 1), to).wait();
  if (size > 0) ranks.send(values, to).wait();
}

template <class T>
void append_received(comm::Communicator& ranks, std::vector<T>& values, int from) {
  std::size_t size = 0;
  ranks.receive(std::span(&size, 1), from).wait();
  values.resize(values.size() + size);
  if (size > 0) ranks.receive(std::span(values).last(size), from).wait();
}

// Up a binomial tree: calls receive(rank) for each child, and then send(rank) for the parent.
void reduce_to_first(comm::Communicator& ranks, const auto& receive, const auto& send) {
  for (int distance = 1; distance < ranks.size(); distance *= 2) {
    if ((ranks.rank() & distance) != 0) {
      send(ranks.rank() - distance);
      return;
    }
    if (ranks.rank() + distance < ranks.size()) receive(ranks.rank() + distance);
  }
}

// On rank 0, the values of all ranks in their order.
template <class T>
std::vector<T> collect(comm::Communicator& ranks, std::vector<T> values) {
  reduce_to_first(
      ranks, [&](int from) { append_received(ranks, values, from); },
      [&](int to) { send_all(ranks, values, to); });
  return values;
}

}  // namespace longgrain::ot
