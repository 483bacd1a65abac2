#pragma once

#include "base/resources.hpp"
#include "spmm/dense_blocks.hpp"

namespace longgrain::spmm {

// Reserves the memory of one step. No page is touched yet, so the system cannot tell what the step
// has taken so far, or what the node's other ranks are taking: this counts both.
class Reservation {
 public:
  explicit Reservation(int ranks_on_node) : sharers_(ranks_on_node) {}

  template <class T>
  T* operator()(Scratch<T>& room, Index rows, Index columns = 1) {
    const double size = static_cast<double>(rows) * static_cast<double>(columns);
    if (size > static_cast<double>(room.size())) {
      bytes_ += size * sizeof(T);
      require_memory(bytes_, "the product",
                     "use more nodes, less replication, or fewer columns of B at a time", sharers_);
    }
    return room.reserve(rows * columns);
  }

 private:
  int sharers_;
  double bytes_ = 0;
};

}  // namespace longgrain::spmm
