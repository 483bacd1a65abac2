// Building error messages. (g++ 12 has no <format>.)
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace longgrain {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  throw std::invalid_argument(concat(parts...));
}

}  // namespace longgrain
