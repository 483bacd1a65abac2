// The emulator itself, on small kernels that are right or that have one fault each.
#include <algorithm>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "device/harness.hpp"
#include "device/kernel.cuh"
#include "device/stream.hpp"
#include "emulator/emulator.hpp"

// Like the library's kernels, these are in no unnamed namespace.
namespace longgrain::emulated {

using emulator::Fault;
using Values = std::vector<int>;

constexpr int kBlock = 96;

struct Output {
  Pointer<int> values;
};

// Gives each thread one value, at first 0.
Values run(void (*kernel)(Output), Index blocks = 1, int threads = kBlock) {
  device::Backend backend{emulator::open_queue};
  add_kernel(backend.kernels, kernel);
  device::Stream stream(backend, {});
  const auto values = stream.upload(Values(blocks * threads));
  stream.launch(blocks, Output{values.data()}, threads);
  return stream.download(values);
}

template <class Rule>
Values table(int size, const Rule& rule) {
  Values values(size);
  for (int at = 0; at < size; ++at) values[at] = rule(at);
  return values;
}

DEVICE_TEST(emulator_sums_over_blocks) {
  const auto kernel = [](Output out) {
    const int first = block_sum<kBlock>(static_cast<int>(thread_in_grid()));
    out.values[thread_in_grid()] = first + static_cast<int>(block_sum<kBlock>(0.5));
  };
  CHECK(run(kernel, 3) == table(3 * kBlock, [](int at) { return 4608 + (at / 96 * 96 * 96); }));
}

DEVICE_TEST(emulator_shuffles_as_cuda_does) {
  const auto check = [](int (*shuffle)(int), int (*expected)(int)) {
    static int (*current)(int) = nullptr;
    current = shuffle;
    const auto kernel = [](Output out) { out.values[threadIdx.x] = current(thread_in_block()); };
    CHECK(run(kernel) == table(kBlock, expected));
  };
  check([](int at) { return __shfl_sync(kAllLanes, at, 37); },
        [](int at) { return (at / 32 * 32) + 5; });
  check([](int at) { return __shfl_sync(kAllLanes, at, 1, 8); },
        [](int at) { return (at / 8 * 8) + 1; });
  check([](int at) { return __shfl_xor_sync(kAllLanes, at, 5); }, [](int at) { return at ^ 5; });
  check([](int at) { return __shfl_xor_sync(kAllLanes, at, 16, 16); },
        [](int at) { return at & ~16; });
  check([](int at) { return __shfl_up_sync(kAllLanes, at, 3, 16); },
        [](int at) { return at % 16 < 3 ? at : at - 3; });
  check([](int at) { return __shfl_down_sync(kAllLanes, at, 3); },
        [](int at) { return at % 32 > 28 ? at : at + 3; });
  check([](int at) { return __shfl_xor_sync(lane() < 8 ? 0xFFU : ~0xFFU, at, 1); },
        [](int at) { return at ^ 1; });
  check([](int at) { return static_cast<int>(__ballot_sync(kAllLanes, at % 33 == 0)); },
        [](int at) { return 1 << (at / 32); });
  check([](int at) { return __any_sync(kAllLanes, at == 40) + (2 * __all_sync(~0U, at < 33)); },
        [](int at) { return 2 - (at / 32); });
  check([](int at) { return __syncthreads_count(at < 7) + __syncthreads_or(at == 95); },
        [](int) { return 8; });
}

DEVICE_TEST(emulator_orders_threads_by_its_seed) {
  const auto kernel = [](Output out) {
    const int turn = atomicAdd(&out.values[0], 1);
    if (thread_in_grid() > 0) out.values[thread_in_grid()] = turn;
  };
  const auto order = [&](int seed) {
    emulator::set_seed(seed);
    return run(kernel, 4, 50);
  };
  CHECK(order(1)[0] == 200);
  CHECK(order(1) == order(1));
  std::set<std::array<bool, 3>> seen;  // Which went first, of two lanes, two warps and two blocks.
  for (int seed = 0; seed < 64; ++seed) {
    const Values turns = order(seed);
    seen.insert({turns[1] < turns[2], turns[1] < turns[40], turns[1] < turns[51]});
  }
  CHECK(seen.size() == 8);
}

DEVICE_TEST(emulator_catches_a_return_before_a_barrier) {
  const auto kernel = [](Output) {
    if (thread_in_block() >= 90) return;
    __syncthreads();
  };
  CHECK_THROWS(run(kernel), Fault, "6 threads returned before the barrier at");
}

DEVICE_TEST(emulator_catches_barriers_in_divergent_branches) {
  const auto kernel = [](Output) {
    if (warp_in_block() == 1) {  // NOLINT(bugprone-branch-clone)
      __syncthreads();
    } else {
      __syncthreads();
    }
  };
  CHECK_THROWS(run(kernel), Fault, "barriers in divergent branches");
}

DEVICE_TEST(emulator_catches_wrong_masks) {
  const auto returns = [](Output) {
    if (lane() != 3) lane_sum(1);
  };
  const auto waits_elsewhere = [](Output) {
    if (lane() != 3) lane_sum(1);
    __syncthreads();
  };
  CHECK_THROWS(run(returns), Fault, "a lane of its mask that never joins");
  CHECK_THROWS(run(waits_elsewhere), Fault, "a lane of its mask that never joins");
  CHECK_THROWS(run([](Output) { lane_sum(1); }, 1, 40), Fault, "never joins");
  CHECK_THROWS(run([](Output) { __syncwarp(1); }), Fault, "is not in its own mask");
  CHECK_THROWS(run([](Output) { __shfl_sync(1, 0, 1); }, 1, 1), Fault, "a lane outside its mask");
}

DEVICE_TEST(emulator_catches_a_launch_beyond_the_limits) {
  const auto queue = emulator::open_queue({});
  CHECK_THROWS(queue->launch({{}, 1, 1025}), Fault, "beyond CUDA's limits");
  CHECK_THROWS(queue->launch({{}, Index{1} << 31, 1}), Fault, "beyond CUDA's limits");
  CHECK_THROWS(queue->launch({{}, 1, 1, std::vector<std::byte>(4097)}), Fault, "CUDA's limits");
  CHECK_THROWS(queue->record(std::vector<device::Launch>{{{}, 0, 1}}), Fault, "CUDA's limits");
}

DEVICE_TEST(emulator_catches_wrong_copies) {
  const auto queue = emulator::open_queue({});
  const auto other = emulator::open_queue({1});
  std::array<char, 16> host{};
  char* memory = static_cast<char*>(queue->allocate(10));
  CHECK_THROWS(queue->upload(memory, host.data(), 11), Fault, "1 bytes beyond its allocation");
  CHECK_THROWS(queue->download(host.data(), memory + 8, 4), Fault, "2 bytes beyond");
  CHECK_THROWS(queue->fill(memory + 1, 0, 10), Fault, "beyond its allocation");
  CHECK_THROWS(queue->upload(host.data(), memory, 4), Fault, "not in the memory of device 0");
  CHECK_THROWS(queue->download(memory, memory + 4, 4), Fault, "not in the host's memory");
  CHECK_THROWS(other->fill(memory, 0, 4), Fault, "not in the memory of device 1");
  queue->release(memory);
  CHECK_THROWS(queue->fill(memory, 0, 4), Fault, "not in the memory of device 0");
}

DEVICE_TEST(emulator_keeps_account_of_memory) {
  emulator::controls.memory_bytes = 100;
  {
    const auto queue = emulator::open_queue({});
    double fresh = 0;
    queue->download(&fresh, queue->allocate(60), sizeof(fresh));
    CHECK(std::isnan(fresh));
    CHECK(queue->free_bytes() == 40);
    CHECK(queue->allocate(41) == nullptr);
  }
  CHECK(emulator::counters.downloaded_bytes == 8);
  CHECK(emulator::counters.peak_bytes == 60);
  CHECK(std::exchange(emulator::counters.leaks, 0) == 1);
}

template <bool kWithBarrier, int kBeyond = 0>
__global__ void reverse(Output out) {
  __shared__ int staged[kBlock];
  staged[thread_in_block()] = static_cast<int>(thread_in_grid());
  if (kWithBarrier) __syncthreads();
  const int* volatile from = staged;  // Or UndefinedBehaviorSanitizer sees the overrun first.
  out.values[thread_in_grid()] = from[kBlock - 1 + kBeyond - thread_in_block()];
}

Values reversed() {
  return table(2 * kBlock, [](int at) { return (at / kBlock * kBlock) + 95 - (at % kBlock); });
}

DEVICE_TEST(emulator_lets_host_threads_take_turns) {
  std::array<Values, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Values& result : results) threads.emplace_back([&] { result = run(reverse<true>, 2); });
  }
  CHECK(std::ranges::count(results, reversed()) == 3);
}

#ifndef LONGGRAIN_FINDS_RACES
DEVICE_TEST(emulator_shows_a_removed_barrier) { CHECK(run(reverse<false>, 2) != reversed()); }
#endif

// tests/device/CMakeLists.txt says what the sanitizers must report of these.

DEVICE_TEST(fatal_shared_overrun) { run(reverse<true, 1>); }
DEVICE_TEST(fatal_removed_barrier) { run(reverse<false>); }

DEVICE_TEST(fatal_global_overrun) {
  run([](Output out) { out.values[thread_in_grid() + 1] = 1; });
}

// A shuffle orders no memory, as __syncwarp does.
template <bool kWithSyncwarp>
__global__ void read_neighbour(Output out) {
  out.values[thread_in_block()] = 1;
  lane_sum(0);
  if (kWithSyncwarp) __syncwarp();
  const int neighbour = out.values[thread_in_block() ^ 1];
  __syncwarp();
  out.values[thread_in_block()] += neighbour;
}

DEVICE_TEST(emulator_orders_a_warp) { CHECK(run(read_neighbour<true>) == Values(kBlock, 2)); }
DEVICE_TEST(fatal_removed_syncwarp) { run(read_neighbour<false>); }

}  // namespace longgrain::emulated
