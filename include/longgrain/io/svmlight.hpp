// Lines such as "-1 qid:7 3:0.5 11:2 # comment", as SVMlight, LIBSVM and LIBLINEAR read them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "longgrain/base/controls.hpp"
#include "longgrain/io/source.hpp"

namespace longgrain::io {

/// The options of `read_svmlight`. Of the controls, it heeds `threads`, `progress` and `cancelled`.
struct SvmlightOptions : Controls {
  std::optional<std::int64_t> features;  ///< The width. By default, what the largest index needs.
  std::optional<bool> zero_based;        ///< By default, whether any index is 0.
};

/// One file's rows, and how they were read.
struct SvmlightData {
  SparseRows features;
  std::vector<double> labels;
  std::vector<std::int64_t> query_ids;  ///< Empty if no row has one. Otherwise 0 stands for none.
  bool zero_based = false;
  std::int64_t ignored_entries = 0;   ///< Those beyond the width that was asked for,
  std::int64_t ignored_features = 0;  ///< and how many different indices they have.
};

/// Reads an svmlight file. Throws std::invalid_argument with the name, line and cause of the first
/// fault.
[[nodiscard]] SvmlightData read_svmlight(const Source& source, const SvmlightOptions& options = {});

/// Reads several files, which all get one base and width.
[[nodiscard]] std::vector<SvmlightData> read_svmlight(std::span<const Source> sources,
                                                      const SvmlightOptions& options = {});

}  // namespace longgrain::io
