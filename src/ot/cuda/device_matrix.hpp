#pragma once

#include "base/context.hpp"
#include "longgrain/base/matrix_view.hpp"
#include "ot/cuda/panels.hpp"

namespace longgrain::ot::cuda {

// A matrix that lies whole in a device's memory.
template <class T>
class DeviceMatrix final : public Panels<T> {
 public:
  // `storage` is for entries that this should own.
  DeviceMatrix(Entries<T> entries, device::Stream& stream, device::Array<T> storage = {})
      : entries_(entries), stream_(&stream), storage_(std::move(storage)) {}

  // Refers to an argument that is on the device already, and uploads any other.
  static std::unique_ptr<DeviceMatrix> of(MatrixView<T> matrix, std::string_view argument,
                                          device::Stream& stream, Context& context);

  [[nodiscard]] Entries<T> entries() const { return entries_; }
  void transpose() { entries_ = entries_.transposed(); }

  // A copy in row-major order, with `addend` added if it has data.
  template <class To>
  [[nodiscard]] std::unique_ptr<DeviceMatrix<To>> copy(Entries<double> addend = {}) const;

  [[nodiscard]] Index rows() const override { return entries_.rows; }
  [[nodiscard]] Index columns() const override { return entries_.columns; }
  [[nodiscard]] std::optional<Entries<T>> whole() const override { return entries_; }
  void for_each(Side side, const typename Panels<T>::Visit& visit) const override;
  void gather(Pointer<const Pair> pairs, Index count, Pointer<double> costs) const override;
  [[nodiscard]] std::unique_ptr<Panels<T>> subset(std::span<const Node> rows,
                                                  std::span<const Node> columns) const override;

 private:
  Entries<T> entries_;
  device::Stream* stream_;
  device::Array<T> storage_;
};

// Uploads a rows x columns matrix in row-major order, a few megabytes at a time. `write_row` gets
// the number of a row and the place for its entries.
template <class T>
device::Array<T> upload_rows(Index rows, Index columns, device::Purpose purpose,
                             const std::function<void(Index, std::span<T>)>& write_row,
                             device::Stream& stream, Context& context);

}  // namespace longgrain::ot::cuda
