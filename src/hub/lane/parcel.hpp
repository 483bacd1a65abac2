// A user's bytes, of any length, as a run of frames.
#pragma once

#include <string>
#include <vector>

#include "hub/lane/links.hpp"

namespace longgrain::hub {

void send_parcel(Links& links, const std::vector<int>& to, Kind kind, std::int64_t round,
                 const std::string& bytes);

// It grows only by what has really arrived.
class Parcel {
 public:
  void add(const Frame& frame);
  [[nodiscard]] bool complete() const { return std::ssize(bytes_) == size_; }
  [[nodiscard]] Bytes take() { return std::make_shared<const std::string>(std::move(bytes_)); }

 private:
  std::int64_t size_ = -1;
  std::string bytes_;
};

}  // namespace longgrain::hub
