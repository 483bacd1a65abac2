#include "hub_calls.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <exception>
#include <filesystem>
#include <system_error>

#include "longgrain/base/errors.hpp"
#include "longgrain/comm/transport.hpp"

namespace longgrain::bindings {
namespace {

using namespace nb::literals;

// Where the innermost call on this thread keeps what Python raised. Null on the hub's own threads.
thread_local std::exception_ptr* raised = nullptr;

void keep_current_exception() {
  if (raised != nullptr && !*raised) *raised = std::current_exception();
}

// C++ may copy and drop it without the GIL.
std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            const nb::gil_scoped_acquire gil;
            std::default_delete<nb::object>()(shared);
          }};
}

nb::object to_text(std::string_view bytes) {
  return to_python_bytes(bytes).attr("decode")("errors"_a = "backslashreplace");
}

[[noreturn]] void raise_as(nb::handle kind, nb::handle arguments) {
  PyErr_SetObject(kind.ptr(), arguments.ptr());
  throw nb::python_error();
}

[[noreturn]] void raise_in_python(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const comm::NetworkError& error) {
    raise_as(nb::module_::import_("longgrain._errors").attr("PeerError"), to_text(error.what()));
  } catch (const Cancelled&) {  // Python is exiting, and this ends a thread in silence.
    raise_as(PyExc_SystemExit, nb::none());
  } catch (const std::invalid_argument& error) {
    raise_as(PyExc_ValueError, to_text(error.what()));
  } catch (const std::system_error& error) {
    raise_as(PyExc_OSError, nb::make_tuple(error.code().value(), to_text(error.what())));
  }
}

// Its Python side has a deadline on every call. See hub/_store.py.
class PythonStore final : public hub::Store {
 public:
  PythonStore(nb::object store, std::string host)
      : store_(share(std::move(store))), host_(std::move(host)) {}

  std::optional<std::string> get(const std::string& key) override {
    const nb::gil_scoped_acquire gil;
    const nb::object value = call("get", key);
    if (value.is_none()) return std::nullopt;
    return to_bytes_string(value);
  }

  void set(const std::string& key, const std::string& value) override {
    const nb::gil_scoped_acquire gil;
    call("set", key, to_python_bytes(value));
  }

  std::string claim(const std::string& key, const std::string& value) override {
    const nb::gil_scoped_acquire gil;
    return to_bytes_string(call("claim", key, to_python_bytes(value)));
  }

  [[nodiscard]] std::string host() const override { return host_; }

 private:
  template <class... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) {
    try {
      return store_->attr(method)(arguments...);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ConnectionError)) keep_current_exception();
      throw comm::NetworkError(nb::str(error.value()).c_str());
    }
  }

  std::shared_ptr<nb::object> store_;
  std::string host_;
};

std::function<bool()> on_signal_or(std::shared_ptr<std::atomic<bool>> cancelled) {
  return [cancelled = std::move(cancelled)] {
    if (*cancelled || (raised != nullptr && *raised)) return true;
    try {
      return raise_pending_signal();
    } catch (const nb::python_error&) {
      keep_current_exception();
      return true;
    }
  };
}

std::function<void(const hub::Event&)> log_to(nb::object function) {
  return [function = share(std::move(function))](const hub::Event& event) {
    static constexpr std::array kKinds{"started",   "joined",   "left",   "lost",
                                       "recovered", "surveyed", "warning"};
    static_assert(static_cast<std::size_t>(hub::Event::Kind::kWarning) + 1 == kKinds.size());
    const nb::gil_scoped_acquire gil;
    try {
      (*function)(kKinds.at(static_cast<std::size_t>(event.kind)), to_python_bytes(event.text));
    } catch (const nb::python_error&) {
      keep_current_exception();
    }
  };
}

void construct_member(HubMember* self, const HubStore& store, std::string job,
                      const nb::bytes& secret, std::vector<std::string> interfaces,
                      std::string host, std::optional<int> rack, std::optional<int> threads,
                      std::optional<bool> pin, double start_timeout, nb::object log) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  new (self) HubMember{{.store = store.store,
                        .job = std::move(job),
                        .secret = to_bytes_string(secret),
                        .interfaces = std::move(interfaces),
                        .host = std::move(host),
                        .rack = rack,
                        .threads = threads,
                        .pin = pin,
                        .start_timeout = start_timeout,
                        .cancelled = on_signal_or(cancelled),
                        .log = log_to(std::move(log))},
                       cancelled};
}

}  // namespace

void run_released(const std::function<void()>& call) {
  std::exception_ptr from_python;
  std::exception_ptr from_hub;
  std::exception_ptr* outer = std::exchange(raised, &from_python);
  try {
    const nb::gil_scoped_release unlocked;
    call();
  } catch (const std::exception&) {
    from_hub = std::current_exception();
  }
  raised = outer;
  if (from_python) std::rethrow_exception(from_python);
  if (from_hub) raise_in_python(from_hub);
}

std::string to_bytes_string(nb::handle buffer) {
  Py_buffer view;
  if (PyObject_GetBuffer(buffer.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> lent(&view, PyBuffer_Release);
  return {static_cast<const char*>(view.buf), static_cast<std::size_t>(view.len)};
}

nb::bytes to_python_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

std::function<std::string()> snapshot_from(nb::object function) {
  if (function.is_none()) return {};
  return [function = share(std::move(function))] {
    const nb::gil_scoped_acquire gil;
    try {
      return to_bytes_string((*function)());
    } catch (const nb::python_error&) {
      keep_current_exception();
      throw;
    }
  };
}

nb::tuple status_tuple(const hub::Status& status) {
  nb::list members;
  for (const hub::Member& member : status.members) {
    members.append(nb::make_tuple(member.worker, member.rank, to_text(member.host), member.rack,
                                  member.share, member.late_seconds));
  }
  return nb::make_tuple(status.steps, status.epoch, members, status.bytes_sent,
                        status.bytes_received);
}

void bind_hub_calls(nb::module_& module) {
  nb::class_<HubStore>(module, "HubStore")
      .def("__init__",
           [](HubStore* self, nb::object store, std::string host) {
             new (self) HubStore{std::make_shared<PythonStore>(std::move(store), std::move(host))};
           })
      .def_static("in_folder",
                  [](const nb::bytes& folder) {
                    const std::filesystem::path path = to_bytes_string(folder);
                    return HubStore{released([&] { return hub::folder_store(path); })};
                  })
      .def_static("in_memory", [] { return HubStore{hub::memory_store()}; });
  nb::class_<HubMember>(module, "HubMember")
      .def("__init__", construct_member, "store"_a, "job"_a, "secret"_a, "interfaces"_a, "host"_a,
           "rack"_a.none(), "threads"_a.none(), "pin"_a.none(), "start_timeout"_a, "log"_a)
      .def("cancel", [](const HubMember& self) { *self.cancelled = true; });
}

}  // namespace longgrain::bindings
