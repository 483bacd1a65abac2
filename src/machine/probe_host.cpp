#include "machine/probe_host.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <limits>

#include "base/buffer.hpp"
#include "base/isa.hpp"
#include "base/resources.hpp"
#include "base/team.hpp"
#include "base/text.hpp"
#include "machine/inventory.hpp"
#include "machine/kernels/kernels.hpp"

namespace longgrain::machine {
namespace {

template <class T>
std::vector<T> gather(const Crew& crew, const T& own) {
  const std::vector<std::byte> bytes = crew.all_gather(std::as_bytes(std::span(&own, 1)));
  if (bytes.empty() || bytes.size() % sizeof(T) != 0) {
    reject("all_gather gave ", bytes.size(), " bytes, where each rank has ", sizeof(T));
  }
  std::vector<T> all(bytes.size() / sizeof(T));
  std::memcpy(all.data(), bytes.data(), bytes.size());
  return all;
}

template <class T>
T least(const Crew& crew, T own) {
  return std::ranges::min(gather(crew, own));
}

// The seconds until the last rank has finished, in the quickest of a few passes.
double time_together(const Crew& crew, const std::function<void()>& work) {
  constexpr int kPasses = 4;  // The first also takes the page faults, and wakes the vector units.
  double best = std::numeric_limits<double>::infinity();
  gather(crew, 0);  // After this, each pass's exchange is the next one's barrier.
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, std::ranges::max(gather(crew, taken.count())));
  }
  return std::max(best, 1e-9);
}

// Through more than the node's caches hold.
double memory_bandwidth(const Crew& crew, Team& team, const std::vector<double>& caches) {
  const double node_bytes = std::clamp(caches.empty() ? 0 : 4 * caches.back(), 0x1p28, 0x1p30);
  const double bytes = node_bytes / crew.ranks_on_node;
  require_memory(bytes, "measuring memory", "describe the machine by hand");
  const Range all{0, static_cast<Index>(bytes / sizeof(float))};
  Buffer<float> values(all.size());
  const auto stream = [&, first = values.data()](int part) {
    const Range piece = all.piece(part, team.size());
    std::for_each(first + piece.begin, first + piece.end, [](float& value) { value += 1; });
  };
  return 2 * bytes / time_together(crew, [&] { team.run(team.size(), stream); });
}

auto kernel_for([[maybe_unused]] Isa isa) {
#ifdef LONGGRAIN_X86_KERNELS
  if (isa == Isa::kAvx512) return avx512::count_multiply_adds;
  if (isa == Isa::kAvx2) return avx2::count_multiply_adds;
#endif
  return baseline::count_multiply_adds;
}

void measure_arithmetic(const Crew& crew, Team& team, Isa isa, Host& host) {
  constexpr Index kTurns = Index{1} << 23;  // Some time slices, in case ranks share a core.
  const auto kernel = kernel_for(isa);
  const auto compute = [&] { team.run(team.size(), [&](int /*part*/) { kernel(kTurns, 1); }); };
  const double together = time_together(crew, compute);
  host.flop_rate = least(crew, 2 * kernel(1, 1) * kTurns * team.size() / together);
  if (const auto ranks = static_cast<double>(gather(crew, 0).size()); ranks > 1) {
    const double alone = time_together(crew, [&] {
      if (crew.rank == 0) compute();
    });
    host.crowding = std::clamp(together / alone, 1.0, ranks);
  }
}

std::vector<double> least_caches(const Crew& crew) {
  std::vector<double> sizes = read_caches();
  sizes.resize(least(crew, sizes.size()));
  for (double& size : sizes) size = least(crew, size);
  return sizes;
}

// That of the rank with the least memory on it, so none unless every rank has one.
std::optional<Gpu> least_gpu(const Crew& crew) {
  struct Flat {
    std::array<char, 128> name;
    int count;
    int multiprocessors;
    double memory_bytes;
    double memory_bandwidth;
  };
  const Gpu own = find_gpu().value_or(Gpu{});
  Flat flat{{}, own.count, own.multiprocessors, own.memory_bytes, own.memory_bandwidth};
  own.name.copy(flat.name.data(), flat.name.size() - 1);
  flat = std::ranges::min(gather(crew, flat), {}, &Flat::memory_bytes);
  if (flat.count == 0) return std::nullopt;
  return Gpu{flat.name.data(), flat.count, flat.multiprocessors, flat.memory_bytes,
             flat.memory_bandwidth};
}

}  // namespace

Host probe_host(const Crew& crew) {
  Team team(std::clamp(crew.cores, 1, Team::kMaxThreads));
  const Isa isa = select_isa();
  Host host;
  host.cores = least(crew, team.size());
  host.instruction_set = to_string(least(crew, isa));
  host.memory_bytes = least(crew, available_bytes(crew.ranks_on_node));
  host.cache_bytes = least_caches(crew);
  host.gpu = least_gpu(crew);
  host.memory_bandwidth = least(crew, memory_bandwidth(crew, team, host.cache_bytes));
  measure_arithmetic(crew, team, isa, host);
  return host;
}

}  // namespace longgrain::machine
