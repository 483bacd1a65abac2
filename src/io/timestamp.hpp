#pragma once

#include <optional>
#include <string_view>

namespace longgrain::io {

// Seconds since 1970 of an ISO 8601 date, such as 2024-05-17 or 2024-05-17T09:30:00.5+02:00. A
// blank may stand for the T. With no zone, it is UTC.
std::optional<double> parse_timestamp(std::string_view text);

}  // namespace longgrain::io
