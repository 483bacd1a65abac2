// What the members of a job keep in their store.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hub/view.hpp"
#include "longgrain/hub/options.hpp"

namespace longgrain::hub {

struct Contact {
  MemberId id = 0;
  Address address;
};

// Safe to share between threads. Every call may wait for the store, and throws what that throws.
class Rendezvous {
 public:
  explicit Rendezvous(const MemberOptions& options);

  [[nodiscard]] const std::string& secret() const { return secret_; }

  void sign_in(const Card& card) const;
  // Whoever last offered to found the job, and the members of its last view. Any may be gone.
  [[nodiscard]] std::vector<Contact> contacts() const;
  // The ranks from 1 up to `workers` that never signed in.
  [[nodiscard]] std::vector<int> absent(int workers) const;

  void publish(const View& view) const;
  // Returns the side that asked first in this epoch.
  [[nodiscard]] std::string break_tie(const View& view, const std::string& side) const;

 private:
  std::shared_ptr<Store> store_;
  std::string secret_;
  std::string prefix_;
  bool store_keeps_secret_;
};

}  // namespace longgrain::hub
