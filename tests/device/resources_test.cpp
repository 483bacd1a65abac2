// What solves do with a device, as only the emulator can tell.
#include <algorithm>

#include "emulator/emulator.hpp"
#include "harness.hpp"
#include "longgrain/ot/batch.hpp"
#include "longgrain/ot/points.hpp"
#include "twins.hpp"

namespace longgrain::ot {
namespace {

// Random costs in a device's memory.
struct Resident {
  Resident(Index rows, Index columns, int device = 0)
      : memory(emulator::allocate(device, rows * columns * sizeof(double)), emulator::release),
        cost(row_major(static_cast<const double*>(memory.get()), rows, columns)) {
    std::ranges::copy(random_values(rows * columns, 1), static_cast<double*>(memory.get()));
    options.device = CudaDevice{device};
  }

  std::unique_ptr<void, void (*)(void*)> memory;
  MatrixView<double> cost;
  Options options;
};

DEVICE_TEST(what_crosses_grows_with_the_nodes_and_not_with_the_matrix) {
  const auto downloaded = [](Index size) {
    const Resident given(size, size + 1);
    const Index before = emulator::counters.downloaded_bytes;
    CHECK(solve(given.cost, {}, {}, given.options).summary.status == Status::kOptimal);
    return emulator::counters.downloaded_bytes - before;
  };
  const Index large = downloaded(800);
  CHECK(large < 8 * downloaded(200));
  CHECK(large < 800 * 800 * 8 / 2);
  CHECK(emulator::counters.peak_bytes < 800 * 800 * 8 * 5 / 4);
}

DEVICE_TEST(a_batch_takes_one_launch_or_as_many_as_memory_needs) {
  const Resident given(64, 64);
  const double optimum = solve(given.cost, {}, {}, given.options).value;
  const std::vector<double> on_host = random_values(given.cost.rows * given.cost.columns, 1);
  std::vector<BatchItem<double>> items(5, {row_major(on_host.data(), 64, 64)});
  items[2].cost = given.cost;
  const auto launches = [&] {
    emulator::counters = {};
    for (const Result& result : solve_batch(items, given.options)) CHECK(result.value == optimum);
    CHECK(emulator::counters.downloaded_bytes <= Index{5} * 64 * 40);
    return emulator::counters.launches;
  };
  CHECK(launches() == 1);
  emulator::controls.memory_bytes = 240'000;
  CHECK(launches() == 2);
  const Resident elsewhere(3, 3, 1);
  items[3].cost = elsewhere.cost;
  CHECK_THROWS(launches(), std::invalid_argument, "problem 3: cost is on cuda:1");
}

DEVICE_TEST(points_need_no_room_for_their_matrix_and_are_not_copied_to_the_host) {
  const Resident x(300, 2);
  const std::vector<double> values = random_values(602, 2);
  const MatrixView<double> y = row_major(values.data(), 301, 2);
  emulator::controls.memory_bytes = Index{300} * 301 * 8;
  CHECK_NEAR(solve_points(x.cost, y, {}, {}, Metric::kCosine, x.options).value,
             solve_points(x.cost, y, {}, {}, Metric::kCosine).value, 1e-12);
  const Resident tall(8, 5000);
  emulator::controls = {};
  emulator::counters = {};
  CHECK(solve_points(tall.cost, tall.cost, {}, {}, Metric::kCosine, tall.options).value == 0);
  CHECK(emulator::counters.downloaded_bytes < 1000);
}

DEVICE_TEST(rounding_under_capacities_takes_no_launch_for_each_row) {
  Resident given(300, 301);
  const double limit = 4.0 / (300 * 301);
  given.options.reg = {Capacity{row_major(&limit, 1, 1)}};
  given.options.max_iter = 1;
  static_cast<void>(solve(Resident(2, 3).cost, {}, {}, Resident(2, 3).options));
  const Index before = emulator::counters.launches;
  CHECK(solve(given.cost, {}, {}, given.options).summary.status == Status::kIterationLimit);
  CHECK(emulator::counters.launches - before < 100);
}

DEVICE_TEST(a_solve_runs_on_the_callers_device_and_stream) {
  Resident given(5, 6, 1);
  int stream = 0;
  given.options.device = CudaDevice{1, &stream};
  CHECK(solve(given.cost, {}, {}, given.options).summary.device == "cuda:1");
  CHECK(emulator::counters.last_device == 1);
  CHECK(emulator::counters.last_stream == &stream);
  given.options.device = CudaDevice{0};
  CHECK_THROWS(solve(given.cost, {}, {}, given.options), std::invalid_argument,
               "cost is on cuda:1, but device is 'cuda:0'");
}

// The harness checks after each test that nothing has leaked.
DEVICE_TEST(running_out_of_memory_anywhere_is_a_clean_error) {
  Resident given(30, 100);
  static_cast<void>(solve(given.cost, {}, {}, given.options));
  given.options.max_iter = 2;
  for (const Method method : {Method::kAuto, Method::kDrotDense}) {
    given.options.method = method;
    int refusals = 0;
    for (emulator::controls.memory_bytes = 24'000;; emulator::controls.memory_bytes += 4'000) {
      try {
        static_cast<void>(solve(given.cost, {}, {}, given.options));
        break;
      } catch (const OutOfMemory& error) {
        CHECK(std::string_view(error.what()).find("on cuda:0") != std::string_view::npos);
        ++refusals;
      }
    }
    CHECK(refusals > 1);
  }
}

DEVICE_TEST(a_device_that_miscomputes_is_refused_at_its_first_use) {
  static const device::Backend unchecked = emulator::backend();
  cuda::lend_backend(&unchecked);
  const Resident given(2, 3);
  const auto launches = [&] {
    const Index before = emulator::counters.launches;
    static_cast<void>(solve(given.cost, {}, {}, given.options));
    return emulator::counters.launches - before;
  };
  emulator::controls.wrong_answers = 1;
  CHECK_THROWS(launches(), std::runtime_error, "cuda:0 cannot be trusted");
  emulator::controls.wrong_answers = 0;
  const Index first = launches();
  CHECK(launches() < first / 4);
}

}  // namespace
}  // namespace longgrain::ot
