#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "machine/infer_network.hpp"

namespace longgrain::bindings {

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
}

}  // namespace longgrain::bindings
