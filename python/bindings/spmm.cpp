#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <array>
#include <variant>

#include "bindings.hpp"
#include "longgrain/spmm/plan.hpp"
#include "sparse_arrays.hpp"
#include "spmm/choose.hpp"

namespace longgrain::bindings {
namespace {

using Constants = std::array<double, 6>;  // The fields of spmm::Machine, in order.

spmm::Machine as_machine(const Constants& c) { return {c[0], c[1], c[2], c[3], c[4], c[5]}; }

Constants as_constants(const spmm::Machine& m) {
  return {m.seconds_per_flop, m.seconds_per_dense_flop,  m.seconds_per_message,
          m.seconds_per_byte, m.seconds_per_memory_byte, m.crowding};
}

// No array is converted, so each view lasts as long as the caller's object.
template <class T>
MatrixView<T> dense(nb::handle array) {
  return as_view(nb::cast<InputMatrix<T>>(array, false));
}

template <class T>
std::span<T> output(nb::handle array) {
  const auto c = nb::cast<nb::ndarray<T, nb::c_contig, nb::device::cpu>>(array, false);
  return {c.data(), c.size()};
}

template <class T>
spmm::Operand<T> operand(nb::handle a) {
  if (!nb::isinstance<nb::tuple>(a)) return dense<T>(a);
  const auto arrays = nb::cast<SparseArrays>(a, false);
  if (std::get<0>(arrays).dtype() == nb::dtype<std::int32_t>()) {
    return as_sparse_view<T, std::int32_t>(arrays);
  }
  return as_sparse_view<T, std::int64_t>(arrays);
}

template <class T>
int multiply(nb::handle a, nb::handle b, nb::handle c, const Controls& controls) {
  const spmm::Operand<T> left = operand<T>(a);
  const MatrixView<T> right = dense<T>(b);
  const std::span<T> product = output<T>(c);
  const nb::gil_scoped_release released;
  return spmm::multiply(left, right, product, controls);
}

nb::tuple as_tuple(const spmm::Phase& phase) {
  const comm::Traffic& traffic = phase.traffic;
  return nb::make_tuple(phase.seconds, traffic.messages_sent, traffic.bytes_sent,
                        traffic.messages_received, traffic.bytes_received);
}

nb::tuple as_tuple(const spmm::Report& report) {
  return nb::make_tuple(as_tuple(report.replicate), as_tuple(report.propagate),
                        as_tuple(report.compute), as_tuple(report.imbalance),
                        as_tuple(report.collect));
}

nb::tuple as_tuple(const spmm::Block& block) {
  return nb::make_tuple(block.first_row, block.end_row, block.first_column, block.end_column);
}

template <class T>
void construct(spmm::Plan<T>* self, comm::Communicator& communicator, nb::handle a,
               std::string_view algorithm, std::optional<int> replication, bool sharded,
               std::optional<int> threads, std::int64_t columns, double products,
               std::optional<double> memory_limit, std::optional<Constants> machine,
               bool in_blocks) {
  spmm::Options options{.algorithm = spmm::parse_algorithm(algorithm),
                        .replication = replication,
                        .layout = sharded ? spmm::Layout::kRows : spmm::Layout::kWhole,
                        .threads = threads,
                        .columns = columns,
                        .products = products,
                        .memory_limit = memory_limit,
                        .in_blocks = in_blocks};
  if (machine) options.machine = as_machine(*machine);
  const spmm::Operand<T> left = operand<T>(a);
  const nb::gil_scoped_release released;
  new (self) spmm::Plan<T>(communicator, left, options);
}

// With `columns`, B and C are the plan's own blocks.
template <class T>
nb::tuple run(spmm::Plan<T>& plan, nb::handle b, nb::handle c,
              std::optional<std::int64_t> columns) {
  const MatrixView<T> right = dense<T>(b);
  const std::span<T> product = output<T>(c);
  spmm::Report report;
  {
    const nb::gil_scoped_release released;
    report =
        columns ? plan.multiply_block(right, product, *columns) : plan.multiply(right, product);
  }
  return as_tuple(report);
}

template <class T>
void bind_plan(nb::module_& module, const char* name) {
  using namespace nb::literals;
  using Plan = spmm::Plan<T>;
  nb::class_<Plan>(module, name)
      .def("__init__", construct<T>, "communicator"_a, "a"_a, "algorithm"_a, "replication"_a.none(),
           "sharded"_a, "threads"_a.none(), "columns"_a, "products"_a, "memory_limit"_a.none(),
           "machine"_a.none(), "in_blocks"_a)
      .def("run", run<T>, "b"_a, "c"_a, "columns"_a.none())
      .def("blocks",
           [](const Plan& plan, std::int64_t columns) {
             return nb::make_tuple(as_tuple(plan.b_block(columns)),
                                   as_tuple(plan.c_block(columns)));
           })
      .def("choice",
           [](const Plan& plan) {
             return nb::make_tuple(to_string(plan.algorithm()), plan.replication(), plan.threads());
           })
      .def("setup", [](const Plan& plan) { return as_tuple(plan.setup()); });
}

Constants measure(comm::Communicator& communicator, std::optional<int> threads) {
  const nb::gil_scoped_release released;
  return as_constants(spmm::measure_machine(communicator, threads));
}

Constants machine_from(const machine::Profile& profile) {
  return as_constants(spmm::machine_from(profile));
}

nb::list predict(std::array<std::int64_t, 3> shape, std::optional<std::int64_t> nonzeros,
                 int value_bytes, int layout, double products, int ranks,
                 const Constants& machine) {
  const spmm::Workload workload{shape[0], shape[1],    shape[2],
                                nonzeros, value_bytes, static_cast<spmm::Layout>(layout),
                                products};
  nb::list predictions;
  for (const spmm::Prediction& one : spmm::predict(workload, ranks, as_machine(machine))) {
    predictions.append(nb::make_tuple(to_string(one.algorithm), one.replication, one.seconds,
                                      one.flops, one.messages, one.bytes, one.memory));
  }
  return predictions;
}

bool leaves_a_choice(std::string_view algorithm, std::optional<int> replication, int ranks) {
  return spmm::leaves_a_choice(spmm::parse_algorithm(algorithm), replication, ranks);
}

}  // namespace

void bind_spmm(nb::module_& module) {
  using namespace nb::literals;
  bind_plan<float>(module, "SpmmPlan32");
  bind_plan<double>(module, "SpmmPlan64");
  module.def("spmm_multiply32", multiply<float>);
  module.def("spmm_multiply64", multiply<double>);
  module.def("spmm_measure", measure, "communicator"_a, "threads"_a.none());
  module.def("spmm_machine_from", machine_from, "profile"_a);
  module.def("spmm_predict", predict, "shape"_a, "nonzeros"_a.none(), "value_bytes"_a, "layout"_a,
             "products"_a, "ranks"_a, "machine"_a);
  module.def("spmm_leaves_a_choice", leaves_a_choice, "algorithm"_a, "replication"_a.none(),
             "ranks"_a);
}

}  // namespace longgrain::bindings
