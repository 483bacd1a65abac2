// How Python calls a member of a hub, and how that calls Python back.
#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "bindings.hpp"
#include "longgrain/hub/options.hpp"

namespace longgrain::bindings {

// Makes the call without the GIL, since the hub's threads need it to reach a store. What Python
// raised meanwhile on this thread, as on Ctrl-C, comes out unchanged, whatever the hub made of it.
void run_released(const std::function<void()>& call);

template <class Call>
auto released(const Call& call) {
  using Result = std::invoke_result_t<Call>;
  if constexpr (std::is_void_v<Result>) {
    run_released(call);
  } else {
    Result result;
    run_released([&] { result = call(); });
    return result;
  }
}

// A client or a server. Its destructor waits for threads, which a forked child does not have, and
// which cannot reach their store once Python is shutting down.
template <class Member>
class Owned {
 public:
  template <class... Arguments>
  explicit Owned(Arguments&&... arguments) {
    try {
      run_released([&] { member_.reset(new Member(std::forward<Arguments>(arguments)...)); });
    } catch (...) {
      destroy();
      throw;
    }
  }
  Owned(const Owned&) = delete;
  Owned(Owned&&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&&) = delete;
  ~Owned() { destroy(); }

  Member* operator->() const { return member_.get(); }

 private:
  void destroy() noexcept {
    Member* member = member_.release();
    if (getpid() != process_ || Py_IsInitialized() == 0) return;
    const nb::gil_scoped_release unlocked;
    std::default_delete<Member>()(member);
  }

  std::unique_ptr<Member> member_;
  pid_t process_ = getpid();
};

struct HubStore {
  std::shared_ptr<hub::Store> store;
};

struct HubMember {
  hub::MemberOptions options;
  std::shared_ptr<std::atomic<bool>> cancelled;
};

// The contents of any contiguous buffer. Both need the GIL.
std::string to_bytes_string(nb::handle buffer);
nb::bytes to_python_bytes(std::string_view bytes);

std::function<std::string()> snapshot_from(nb::object function);
nb::tuple status_tuple(const hub::Status& status);

void bind_hub_calls(nb::module_& module);

}  // namespace longgrain::bindings
