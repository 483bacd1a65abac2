#pragma once

#include "io/line_blocks.hpp"
#include "longgrain/io/svmlight.hpp"

namespace longgrain::io {

std::vector<SvmlightData> read_svmlight(std::span<const Source> sources,
                                        const SvmlightOptions& options, Cutting cutting);

}  // namespace longgrain::io
