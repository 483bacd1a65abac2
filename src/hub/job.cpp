#include "hub/job.hpp"

#include <algorithm>
#include <array>

#include "base/index.hpp"
#include "base/text.hpp"

namespace longgrain::hub {
namespace {

constexpr double kMinTimeout = 0.1;
constexpr double kMaxSeconds = 30 * 86'400;
constexpr std::size_t kMaxNameBytes = 255;

template <class T>
void check_range(const char* name, T value, T least, T most) {
  if (value >= least && value <= most) return;
  reject(name, " is ", value, ", but it must be from ", least, " to ", most);
}

void check_options(const JobOptions& options) {
  check_range("workers", options.workers, 1, kMaxMembers);
  check_range("servers", options.servers, 0, kMaxMembers - options.workers);
  check_range("backup_workers", options.backup_workers, 0, options.workers - 1);
  check_range("timeout", options.timeout, kMinTimeout, kMaxSeconds);
  check_range("patience", options.patience, kMinTimeout, kMaxSeconds);
  check_range("chunk_bytes", options.chunk_bytes, kMinChunkBytes, kMaxChunkBytes);
  if (options.fixed_order && options.backup_workers > 0) {
    reject("fixed_order cannot hold with backup_workers, since timing then picks the gradients");
  }
}

const char* name_of(Precision precision) {
  return precision == Precision::kFloat32 ? "float32" : "float64";
}

const char* name_of(Wire wire) { return wire == Wire::kExact ? "exact" : "bfloat16"; }

}  // namespace

void check_job(const Job& job) {
  check_options(job.options);
  const auto tensors = static_cast<int>(job.sizes.size());
  check_range("the number of tensors", tensors, 1, kMaxTensors);
  if (job.groups.size() != job.sizes.size()) reject("each tensor needs a group");

  const Index per_chunk =
      job.options.chunk_bytes / static_cast<Index>(element_bytes(job.precision));
  Index chunks = 0;
  for (int tensor = 0; tensor < tensors; ++tensor) {
    const Index size = job.sizes[tensor];
    if (size < 0) reject("tensor ", tensor, " has the size ", size, ", which is negative");
    check_range("a tensor's group", job.groups[tensor], 0, kMaxTensors - 1);
    chunks += ceil_div(std::min(size, (kMaxChunks + 1) * per_chunk), per_chunk);
    if (chunks > kMaxChunks) {
      reject("the tensors make more than ", kMaxChunks, " chunks; raise chunk_bytes");
    }
  }
}

void check_member(const MemberOptions& options) {
  if (!options.store) reject("a store is needed, where the members find each other");
  check_range("start_timeout", options.start_timeout, kMinTimeout, kMaxSeconds);
  if (options.threads) check_range("threads", *options.threads, 1, kMaxThreads);
  if (options.rack && *options.rack < 0) reject("rack is ", *options.rack, ", which is negative");
  check_range<std::size_t>("the number of interfaces", options.interfaces.size(), 0, kMaxThreads);
  check_range<std::size_t>("the length of host", options.host.size(), 0, kMaxNameBytes);
}

std::string difference(const Job& theirs, const Job& ours) {
  std::string found;
  const auto compare = [&found](const auto& name, const auto& their, const auto& our) {
    if (found.empty() && their != our) {
      found = concat(std::boolalpha, "has ", name, " = ", their, ", but the job has ", our);
    }
  };
  const JobOptions& a = theirs.options;
  const JobOptions& b = ours.options;
  compare("dtype", std::string(name_of(theirs.precision)), name_of(ours.precision));
  compare("tensors", theirs.sizes.size(), ours.sizes.size());
  compare("sum_only", !theirs.has_parameters, !ours.has_parameters);
  compare("workers", a.workers, b.workers);
  compare("servers", a.servers, b.servers);
  compare("timeout", a.timeout, b.timeout);
  compare("patience", a.patience, b.patience);
  compare("chunk_bytes", a.chunk_bytes, b.chunk_bytes);
  compare("wire", std::string(name_of(a.wire)), name_of(b.wire));
  compare("fixed_order", a.fixed_order, b.fixed_order);
  compare("replicate", a.replicate, b.replicate);
  compare("backup_workers", a.backup_workers, b.backup_workers);
  compare("probe", a.probe, b.probe);
  if (theirs.sizes == ours.sizes && theirs.groups == ours.groups) return found;
  for (std::size_t at = 0; found.empty() && at < ours.sizes.size(); ++at) {
    compare(concat("size of tensor ", at), theirs.sizes[at], ours.sizes[at]);
    compare(concat("group of tensor ", at), theirs.groups[at], ours.groups[at]);
  }
  return found;
}

std::string name_of(const Card& card) {
  return concat(card.worker ? "worker " : "server ", card.rank, " (", one_line(card.host), ")");
}

const char* name_of(Mode mode) {
  constexpr std::array kNames{"step", "reduce (sum)", "reduce (mean)", "gather", "restore"};
  return kNames[static_cast<std::size_t>(mode)];
}

std::string name_ranks(const std::vector<int>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    if (at > 0) text += at + 1 == ranks.size() ? " and " : ", ";
    text += std::to_string(ranks[at]);
  }
  return text;
}

std::string counted(std::int64_t count, const char* noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

}  // namespace longgrain::hub
