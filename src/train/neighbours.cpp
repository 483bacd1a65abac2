#include "train/neighbours.hpp"

#include <algorithm>

namespace longgrain::train {

template <class T>
int Neighbours<T>::copies(const Topology& topology, int rank) {
  std::size_t most = 0;
  for (int step = 0; step < topology.period(); ++step) {
    const Exchange exchange = topology.exchange(step, rank);
    most = std::max(most, exchange.reduces() ? 1 : exchange.receives_from.size());
  }
  return 1 + static_cast<int>(most);
}

template <class T>
Neighbours<T>::Neighbours(comm::Communicator group, const Topology& topology, Index size)
    : group_(std::move(group)), sent_(size), incoming_(copies(topology, group_.rank()) - 1, sent_) {
  const int self = group_.rank();
  for (int step = 0; step < topology.period(); ++step) {
    Phase& phase = phases_.emplace_back(Phase{topology.exchange(step, self)});
    const std::vector<int>& members = phase.exchange.group;
    // A split takes every rank, including those whose own groups have no use for it.
    if (std::ranges::any_of(group_.all_gather(int{phase.exchange.reduces()}), std::identity())) {
      const auto place = static_cast<int>(std::ranges::find(members, self) - members.begin());
      comm::Communicator own = group_.split(members.empty() ? self : members.front(), place);
      if (phase.exchange.reduces()) phase.summing = std::move(own);
    }
    if (phase.summing) {
      phase.peers = {{incoming_[0].data(), 1, 1 / static_cast<double>(members.size())}};
      continue;
    }
    for (std::size_t peer = 0; peer < phase.exchange.weights.size(); ++peer) {
      phase.peers.push_back({incoming_[peer].data(), phase.exchange.weights[peer]});
    }
  }
}

template <class T>
void Neighbours<T>::exchange(Index step, Range bucket) {
  const auto part = [&](std::vector<T>& copy) {
    return std::span(copy).subspan(bucket.begin, bucket.size());
  };
  Phase& phase = phase_of(step);
  if (phase.summing) {
    std::ranges::copy(part(sent_), part(incoming_[0]).begin());
    phase.summing->all_reduce(part(incoming_[0]));
    return;
  }
  std::vector<comm::Request> requests;
  requests.reserve(phase.exchange.receives_from.size() + phase.exchange.sends_to.size());
  for (const int from : phase.exchange.receives_from) {
    requests.push_back(group_.receive(part(incoming_[requests.size()]), from));
  }
  for (const int to : phase.exchange.sends_to) requests.push_back(group_.send(part(sent_), to));
  for (comm::Request& request : requests) request.wait();
}

template <class T>
Mix<T> Neighbours<T>::mix(Index step) {
  Mix<T> mix{.sent = sent_.data(), .outgoing = sent_.data()};
  if (step > 0) mix.peers = phase_of(step).peers;
  return mix;
}

template class Neighbours<float>;
template class Neighbours<double>;

}  // namespace longgrain::train
