// Where the members of a job find each other. No gradient passes through it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace longgrain::hub {

/// A map of short strings that every member can reach. Calls come from several threads, and each
/// must return or throw within some seconds. Keys are made of letters, digits, '-', '_' and '/'.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store(Store&&) = delete;
  Store& operator=(const Store&) = delete;
  Store& operator=(Store&&) = delete;
  virtual ~Store() = default;

  [[nodiscard]] virtual std::optional<std::string> get(const std::string& key) = 0;
  virtual void set(const std::string& key, const std::string& value) = 0;
  /// Sets the key unless it is set, in one atomic step, and returns what it then holds.
  [[nodiscard]] virtual std::string claim(const std::string& key, const std::string& value) = 0;
  /// The machine that keeps the store, if one does. Members listen on the interface that leads
  /// there, unless they are told another.
  [[nodiscard]] virtual std::string host() const { return {}; }
};

/// A store in a folder that all hosts share. What it writes, only its owner may read.
[[nodiscard]] std::shared_ptr<Store> folder_store(const std::filesystem::path& folder);

/// A store for members that are threads of one process. They talk over loopback.
[[nodiscard]] std::shared_ptr<Store> memory_store();

}  // namespace longgrain::hub
