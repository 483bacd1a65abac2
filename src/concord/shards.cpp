#include "concord/shards.hpp"

namespace longgrain::concord {
namespace {

// In round k a rank sends to the one k after it, and receives from the one k before.
struct Round {
  Round(const Job& job, int number)
      : to((job.rank() + number) % job.size()),
        from((job.rank() + job.size() - number) % job.size()) {}

  std::vector<double> exchange(Job& job, std::vector<double> outgoing, Index incoming_size) const {
    if (to == job.rank()) return outgoing;
    std::vector<double> incoming(incoming_size);
    comm::Request receiving = job.communicator().receive(incoming, from);
    job.communicator().send(outgoing, to).wait();
    receiving.wait();
    return incoming;
  }

  int to;
  int from;
};

}  // namespace

Buffer<double> standardised_lines(Job& job, const Table& table, const Scaling& scaling,
                                  Range variables) {
  const Index n = table.samples();
  Buffer<double> lines(std::max<Index>(1, n * variables.size()));
  if (!table.is_sharded()) {
    standardise(job.context(), table, scaling, {0, n}, variables, lines.data());
    return lines;
  }
  const std::vector<Range> wanted = job.communicator().all_gather(variables);
  const std::vector<Range> held = job.communicator().all_gather(table.held());
  for (int number = 0; number < job.size(); ++number) {
    const Round round(job, number);
    std::vector<double> own(table.held().size() * wanted[round.to].size());
    standardise(job.context(), table, scaling, table.held(), wanted[round.to], own.data());
    const Range samples = held[round.from];
    const auto theirs = round.exchange(job, std::move(own), samples.size() * variables.size());
    for (Index line = 0; line < variables.size(); ++line) {
      std::copy_n(theirs.data() + (line * samples.size()), samples.size(),
                  lines.data() + (line * n) + samples.begin);
    }
  }
  return lines;
}

Buckets<Entry> all_by_variable(Job& job, const Table& table) {
  Buckets<Entry> own;
  job.together([&] { own = table.by_variable(); });
  if (!table.is_sharded()) return own;
  comm::Communicator& group = job.communicator();
  Buckets<Entry> all{own.start, {}};
  group.all_reduce(all.start);
  all.items.resize(all.start.back());
  std::vector<Index> filled = all.start;
  Buckets<Entry> received{own.start, {}};
  for (int rank = 0; rank < job.size(); ++rank) {
    Buckets<Entry>& shard = rank == job.rank() ? own : received;
    group.broadcast(shard.start, rank);
    shard.items.resize(shard.start.back());
    group.broadcast(shard.items, rank);
    for (Index variable = 0; variable < table.variables(); ++variable) {
      for (const Entry& entry : shard[variable]) all.items[filled[variable]++] = entry;
    }
  }
  return all;
}

void for_held_columns(Job& job, const Table& table,
                      const std::function<void(Range rows, MatrixView<double> block)>& visit) {
  const MatrixView<double>& given = table.covariance()->matrix;
  if (!table.is_sharded()) {
    job.together([&] { visit(table.held(), given); });
    return;
  }
  const std::vector<Range> held = job.communicator().all_gather(table.held());
  for (int number = 0; number < job.size(); ++number) {
    const Round round(job, number);
    const Range columns = held[round.to];
    std::vector<double> own;
    own.reserve(given.rows * columns.size());
    for (Index i = 0; i < given.rows; ++i) {
      for (Index j = columns.begin; j < columns.end; ++j) own.push_back(given(i, j));
    }
    const Range rows = held[round.from];
    const auto theirs = round.exchange(job, std::move(own), rows.size() * given.rows);
    job.together([&] { visit(rows, row_major(theirs.data(), rows.size(), given.rows)); });
  }
}

}  // namespace longgrain::concord
