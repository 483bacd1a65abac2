// A Communicator over Python's objects, so that the wheel links no MPI. See _mpi_transport.py.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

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

void construct(Communicator* self, nb::object transport, double timeout) {
  const comm::Options options{.timeout = timeout, .cancelled = raise_pending_signal};
  new (self) Communicator(std::make_unique<PythonTransport>(std::move(transport)), options);
}

// The root only reads its array, which may therefore be read-only.
void broadcast(Communicator& self, const InputVector<std::uint8_t>& bytes, int root) {
  self.broadcast(std::span(const_cast<std::uint8_t*>(bytes.data()), bytes.size()), root);
}

// Short values ride with their sizes, in log2 p messages. Only a long one costs a ring more.
nb::list all_gather(Communicator& self, const nb::bytes& own) {
  struct Head {
    std::size_t size;
    std::array<char, 504> bytes;
  };
  Head head{own.size(), {}};
  const std::size_t room = head.bytes.size();
  std::copy_n(own.c_str(), std::min(own.size(), room), head.bytes.begin());
  const std::vector<Head> heads = self.all_gather(head);

  std::vector<std::int64_t> sizes;
  std::string rests;
  for (int rank = 0; rank < self.size(); ++rank) {
    const std::size_t rest = std::max(heads[rank].size, room) - room;
    sizes.push_back(static_cast<std::int64_t>(rest));
    if (rank == self.rank()) {
      rests.append(own.c_str() + own.size() - rest, rest);
    } else {
      rests.resize(rests.size() + rest);
    }
  }
  if (!rests.empty()) self.all_gather(rests, sizes);

  nb::list parts;
  std::size_t start = 0;
  for (int rank = 0; rank < self.size(); ++rank) {
    std::string part(heads[rank].bytes.data(), std::min(heads[rank].size, room));
    part.append(rests, start, sizes[rank]);
    start += sizes[rank];
    parts.append(nb::bytes(part.data(), part.size()));
  }
  return parts;
}

}  // namespace

void bind_comm(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Communicator>(module, "Communicator")
      .def("__init__", construct, "transport"_a, "timeout"_a)
      .def("broadcast", broadcast, "bytes"_a.noconvert(), "root"_a)
      .def("all_gather", all_gather, "own"_a);
}

}  // namespace longgrain::bindings
