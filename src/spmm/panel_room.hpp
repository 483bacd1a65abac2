#pragma once

#include <atomic>
#include <memory>

#include "base/resources.hpp"
#include "spmm/dense_blocks.hpp"

namespace longgrain::spmm {

// Memory for a panel of B. Fresh pages can cost as much as a whole thin product, so the process
// keeps the latest room for the next, unless it is too large for any cache.
class PanelRoom {
 public:
  PanelRoom() = default;
  PanelRoom(const PanelRoom&) = delete;
  PanelRoom& operator=(const PanelRoom&) = delete;
  ~PanelRoom() {
    if (room_ && room_->size() <= kMostBytesKept) room_.reset(spare().exchange(room_.release()));
  }

  template <class T>
  T* reserve(Index rows, Index columns) {
    require_memory(static_cast<double>(rows) * static_cast<double>(columns) * sizeof(T),
                   "a panel of B", "a row-major B is read in place");
    if (!room_) room_.reset(spare().exchange(nullptr));
    if (!room_) room_ = std::make_unique<Room>();
    return reinterpret_cast<T*>(room_->reserve(rows * columns * Index{sizeof(T)}));
  }

 private:
  using Room = Scratch<unsigned char>;
  static constexpr Index kMostBytesKept = Index{16} << 20;

  // No lock, which a fork could copy while it is held.
  static std::atomic<Room*>& spare() {
    static std::atomic<Room*> room = nullptr;
    return room;
  }

  std::unique_ptr<Room> room_;
};

}  // namespace longgrain::spmm
