#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "longgrain/machine/probe.hpp"
#include "machine/infer_network.hpp"
#include "machine/probe_host.hpp"

namespace longgrain::bindings {
namespace {

using machine::Gpu;
using machine::Host;
using machine::Profile;

Host probe_host(int rank, int cores, int ranks_on_node, const nb::callable& all_gather) {
  const auto gather = [&](std::span<const std::byte> own) {
    const nb::gil_scoped_acquire gil;
    const auto all = nb::cast<nb::bytes>(all_gather(nb::bytes(own.data(), own.size())));
    const auto* first = static_cast<const std::byte*>(all.data());
    return std::vector(first, first + all.size());
  };
  const nb::gil_scoped_release released;
  return machine::probe_host({rank, cores, ranks_on_node, gather});
}

void bind_profile(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Gpu>(module, "Gpu")
      .def_ro("name", &Gpu::name)
      .def_ro("count", &Gpu::count)
      .def_ro("multiprocessors", &Gpu::multiprocessors)
      .def_ro("memory_bytes", &Gpu::memory_bytes)
      .def_ro("memory_bandwidth", &Gpu::memory_bandwidth);
  nb::class_<Host>(module, "Host")
      .def(nb::init<>())
      .def_ro("cores", &Host::cores)
      .def_ro("instruction_set", &Host::instruction_set)
      .def_rw("memory_bandwidth", &Host::memory_bandwidth)
      .def_rw("memory_bytes", &Host::memory_bytes)
      .def_ro("cache_bytes", &Host::cache_bytes)
      .def_rw("flop_rate", &Host::flop_rate)
      .def_rw("crowding", &Host::crowding)
      .def_ro("gpu", &Host::gpu);
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<Host, machine::Network>(), "host"_a, "network"_a)
      .def_ro("host", &Profile::host)
      .def_ro("network", &Profile::network);
  module.def("probe", nb::overload_cast<comm::Communicator&>(machine::probe), "communicator"_a,
             nb::call_guard<nb::gil_scoped_release>());
  module.def("probe_host", probe_host, "rank"_a, "cores"_a, "ranks_on_node"_a, "all_gather"_a);
}

}  // namespace

void bind_machine(nb::module_& module) {
  using namespace nb::literals;
  using machine::Link;
  using machine::Network;
  using machine::Place;
  nb::class_<Link>(module, "Link")
      .def(nb::init<double, double>(), "latency"_a = Link{}.latency,
           "bandwidth"_a = Link{}.bandwidth)
      .def_ro("latency", &Link::latency)
      .def_ro("bandwidth", &Link::bandwidth);
  nb::class_<Place>(module, "Place")
      .def(nb::init<int, int>(), "node"_a, "rack"_a = 0)
      .def_ro("node", &Place::node)
      .def_ro("rack", &Place::rack);
  nb::class_<Network>(module, "Network")
      .def(nb::init<std::vector<Place>, Link, Link, Link>(), "places"_a, "within_node"_a = Link{},
           "between_nodes"_a = Link{}, "uplink"_a = Link{})
      .def_ro("places", &Network::places, nb::rv_policy::copy)
      .def_ro("within_node", &Network::within_node)
      .def_ro("between_nodes", &Network::between_nodes)
      .def_ro("uplink", &Network::uplink);
  module.attr("MAX_PROBE_BYTES") = machine::kMaxProbeBytes;
  module.def("infer_network", machine::infer_network, "hosts"_a, "timer"_a);
  bind_profile(module);
}

}  // namespace longgrain::bindings
