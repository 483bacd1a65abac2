#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "longgrain/base/sparse_view.hpp"

namespace longgrain::io {

/// Where a reader gets its text. Give one of your own to read through a decompressor. Both
/// functions run only on the thread that called the reader, and what they throw goes up unchanged.
struct Source {
  std::string name;  ///< For messages.

  /// Writes some bytes and returns their number, which is 0 only at the end.
  std::function<std::size_t(std::span<char>)> read;

  /// Optional: the bytes in all, or 0 if unknown. It spares the reader from growing its arrays.
  std::function<std::int64_t()> size;
};

/// A source that reads a file. The first read opens it, and throws std::system_error if it cannot.
[[nodiscard]] Source from_file(const std::filesystem::path& path);

/// A source that reads `text`, which must outlive it.
[[nodiscard]] Source from_text(std::string_view text, std::string name = "text");

/// A sparse matrix as the readers return it. Rows are sorted and repeat no column. The integers are
/// 32-bit where the sizes allow.
using SparseRows =
    std::variant<SparseMatrix<double, std::int32_t>, SparseMatrix<double, std::int64_t>>;

/// A view of that matrix, as the solvers take it.
[[nodiscard]] AnySparseView view(const SparseRows& matrix);

}  // namespace longgrain::io
