// A Communicator over Python's objects, so that the wheel links no MPI. See _mpi_transport.py.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "bindings.hpp"
#include "longgrain/comm/communicator.hpp"

namespace longgrain::bindings {
namespace {

using comm::Communicator;
using comm::Transfer;
using comm::Transport;

class PythonTransfer final : public Transfer {
 public:
  explicit PythonTransfer(nb::object transfer) : transfer_(std::move(transfer)) {}
  ~PythonTransfer() override {
    const nb::gil_scoped_acquire gil;
    if (state_ != State::kDone) {
      PyObject* dropped = PyObject_CallMethod(transfer_.ptr(), "drop", nullptr);
      if (!dropped) PyErr_WriteUnraisable(transfer_.ptr());
      Py_XDECREF(dropped);
    }
    transfer_.reset();
  }

  State wait_for(std::chrono::duration<double> time) override {
    const nb::gil_scoped_acquire gil;
    state_ = static_cast<State>(nb::cast<int>(transfer_.attr("wait_for")(time.count())));
    return state_;
  }

 private:
  nb::object transfer_;
  State state_ = State::kPending;
};

class PythonTransport final : public Transport {
 public:
  explicit PythonTransport(nb::object transport) : transport_(std::move(transport)) {}
  ~PythonTransport() override {
    const nb::gil_scoped_acquire gil;
    transport_.reset();
  }

  [[nodiscard]] Identity identity() const override {
    const nb::gil_scoped_acquire gil;
    return std::make_from_tuple<Identity>(
        nb::cast<std::tuple<int, int, std::string, bool>>(transport_.attr("identity")()));
  }

  std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag) override {
    return begin("send", bytes, PyBUF_READ, to, tag);
  }

  std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag) override {
    return begin("receive", bytes, PyBUF_WRITE, from, tag);
  }

  std::unique_ptr<Transport> split(std::span<const int> members) override {
    const nb::gil_scoped_acquire gil;
    return std::make_unique<PythonTransport>(
        transport_.attr("split")(std::vector(members.begin(), members.end())));
  }

  void abort(const std::string& message) override {
    const nb::gil_scoped_acquire gil;
    transport_.attr("abort")(message);
  }

 private:
  std::unique_ptr<Transfer> begin(const char* call, std::span<const std::byte> bytes, int access,
                                  int peer, int tag) {
    static char nothing = 0;  // A view may not start at null.
    const nb::gil_scoped_acquire gil;
    char* first = reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data()));
    const nb::object view =
        nb::steal(PyMemoryView_FromMemory(first ? first : &nothing, std::ssize(bytes), access));
    if (!view) throw nb::python_error();
    return std::make_unique<PythonTransfer>(transport_.attr(call)(view, peer, tag));
  }

  nb::object transport_;
};

void construct(Communicator* self, nb::object transport, double timeout, bool handles_signals) {
  comm::Options options{.timeout = timeout};
  if (handles_signals) options.cancelled = raise_pending_signal;
  new (self) Communicator(std::make_unique<PythonTransport>(std::move(transport)), options);
}

// The root only reads its array, which may therefore be read-only.
void broadcast(Communicator& self, const InputVector<std::uint8_t>& bytes, int root) {
  self.broadcast(std::span(const_cast<std::uint8_t*>(bytes.data()), bytes.size()), root);
}

nb::list all_gather(Communicator& self, const nb::bytes& own) {
  const auto sizes = self.all_gather(static_cast<std::int64_t>(own.size()));
  std::vector<std::int64_t> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), std::int64_t{0});
  std::vector<char> all(starts.back() + sizes.back());
  std::copy_n(own.c_str(), own.size(), all.begin() + starts[self.rank()]);
  self.all_gather(all, sizes);
  nb::list parts;
  for (int rank = 0; rank < self.size(); ++rank) {
    parts.append(nb::bytes(all.data() + starts[rank], sizes[rank]));
  }
  return parts;
}

}  // namespace

void bind_comm(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Communicator>(module, "Communicator")
      .def("__init__", construct, "transport"_a, "timeout"_a, "handles_signals"_a)
      .def("broadcast", broadcast, "bytes"_a.noconvert(), "root"_a)
      .def("all_gather", all_gather, "own"_a);
}

}  // namespace longgrain::bindings
