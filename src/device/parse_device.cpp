#include <charconv>

#include "base/text.hpp"
#include "longgrain/base/device.hpp"

namespace longgrain {

std::optional<CudaDevice> parse_device(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cpu") return std::nullopt;
  if (name == "cuda") return CudaDevice{};
  if (name.starts_with(kPrefix)) {
    const std::string_view digits = name.substr(kPrefix.size());
    CudaDevice device;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), device.index);
    if (error == std::errc() && end == digits.end() && device.index >= 0) return device;
  }
  reject("device is '", name, "', but must be 'cpu', 'cuda' or 'cuda:N'");
}

}  // namespace longgrain
