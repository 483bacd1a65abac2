// The tests that include this are linked twice: to run on threads, and under mpiexec.
#pragma once

#include <functional>
#include <initializer_list>

#include "longgrain/comm/communicator.hpp"

namespace longgrain::comm {

// Runs `body` on a group of each size in turn. MPI passes over the sizes above its job's.
void on_ranks(std::initializer_list<int> sizes, const std::function<void(Communicator&)>& body);

// The message of the `Error` that `work` throws.
template <class Error>
std::string message_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace longgrain::comm
