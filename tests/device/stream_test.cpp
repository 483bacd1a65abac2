#include "device/stream.hpp"

#include <numeric>

#include "harness.hpp"
#include "longgrain/base/errors.hpp"
#include "ot/cuda/backend.hpp"

namespace longgrain::testing {
namespace {

device::Stream first_device() { return {ot::cuda::backend(), {}}; }

DEVICE_TEST(stream_returns_what_was_uploaded) {
  device::Stream stream = first_device();
  std::vector<double> values(1001);
  std::iota(values.begin(), values.end(), 0.5);
  const auto array = stream.upload(values);
  CHECK(stream.download(array) == values);
  CHECK(stream.download(array.data() + 1000, 1) == std::vector{1000.5});
  stream.fill(array, 0);
  CHECK(stream.download(array) == std::vector<double>(1001));
}

DEVICE_TEST(stream_tells_its_memory_from_the_hosts) {
  device::Stream stream = first_device();
  const std::vector<int> values(10);
  const auto array = stream.upload(values);
  CHECK(stream.holds(array.data().address() + 9, "array"));
  CHECK(!stream.holds(values.data(), "values"));
  CHECK(reinterpret_cast<std::uintptr_t>(array.data().address()) % 256 == 0);
}

DEVICE_TEST(stream_works_on_after_running_out_of_memory) {
  device::Stream stream = first_device();
  CHECK_THROWS(stream.allocate<double>(Index{1} << 38), OutOfMemory, "on cuda:0");
  CHECK(stream.download(stream.upload(std::vector{7})) == std::vector{7});
}

DEVICE_TEST(stream_refuses_a_device_that_is_not_there) {
  CHECK_THROWS(device::Stream(ot::cuda::backend(), {999}), std::invalid_argument,
               "device is 'cuda:999', but the number of GPUs is");
}

}  // namespace
}  // namespace longgrain::testing
