#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace longgrain::ot {

/// Thrown when the forbidden pairs allow no plan. `rows()` hold more mass than `columns()`, the
/// only columns with mass that are open to them, can take.
class Infeasible : public std::invalid_argument {
 public:
  using Indices = std::vector<std::int64_t>;

  Infeasible(const std::string& message, Indices rows, Indices columns)
      : std::invalid_argument(message),
        sets_(std::make_shared<const Sets>(std::move(rows), std::move(columns))) {}

  [[nodiscard]] const Indices& rows() const { return sets_->first; }
  [[nodiscard]] const Indices& columns() const { return sets_->second; }

 private:
  using Sets = std::pair<Indices, Indices>;
  std::shared_ptr<const Sets> sets_;  // Copies without throwing, as an exception must.
};

}  // namespace longgrain::ot
