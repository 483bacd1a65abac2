#include "ot/cuda/device_matrix.hpp"

#include <algorithm>
#include <cstdlib>

#include "ot/cuda/kernels/matrix.hpp"

namespace longgrain::ot::cuda {
namespace {

constexpr Index kEntriesPerUpload = Index{1} << 22;
constexpr device::Purpose kCostMatrix{
    "a copy of the cost matrix", "give the costs as float32 or as points, or solve on the CPU"};

template <class T>
device::Array<T> upload_in_row_order(MatrixView<T> matrix, device::Stream& stream,
                                     Context& context) {
  const bool contiguous = (matrix.column_stride == 1 || matrix.columns == 1) &&
                          (matrix.row_stride == matrix.columns || matrix.rows == 1);
  if (!contiguous) {
    const auto write_row = [&](Index i, std::span<T> row) {
      for (Index j = 0; j < matrix.columns; ++j) row[j] = matrix(i, j);
    };
    return upload_rows<T>(matrix.rows, matrix.columns, kCostMatrix, write_row, stream, context);
  }
  device::Array<T> array = stream.allocate<T>(matrix.rows * matrix.columns, kCostMatrix);
  for (Index first = 0; first < array.size(); first += kEntriesPerUpload) {
    context.monitor.poll();
    stream.upload(
        array.data() + first,
        std::span(matrix.data + first, std::min(kEntriesPerUpload, array.size() - first)));
  }
  return array;
}

template <class From, class To>
std::unique_ptr<DeviceMatrix<To>> copied(CopyEntries<From, To> copy, device::Stream& stream) {
  device::Array<To> storage = stream.allocate<To>(copy.height * copy.width, kCostMatrix);
  copy.to = storage.data();
  stream.launch_for_each(storage.size(), copy);
  const Entries<To> entries{storage.data(), copy.height, copy.width, copy.width, 1};
  return std::make_unique<DeviceMatrix<To>>(entries, stream, std::move(storage));
}

}  // namespace

template <class T>
device::Array<T> upload_rows(Index rows, Index columns, device::Purpose purpose,
                             const std::function<void(Index, std::span<T>)>& write_row,
                             device::Stream& stream, Context& context) {
  device::Array<T> array = stream.allocate<T>(rows * columns, purpose);
  const Index batch = ceil_div(kEntriesPerUpload, columns);
  std::vector<T> staged;
  for (Index first = 0; first < rows; first += batch) {
    const Index count = std::min(batch, rows - first);
    staged.resize(count * columns);
    context.sweep(context.parts_for_pass(count, columns), count, columns, [&](int, Range block) {
      for (Index i = block.begin; i < block.end; ++i) {
        write_row(first + i, std::span(staged).subspan(i * columns, columns));
      }
    });
    stream.upload(array.data() + (first * columns), staged);
  }
  return array;
}

template <class T>
std::unique_ptr<DeviceMatrix<T>> DeviceMatrix<T>::of(MatrixView<T> matrix,
                                                     std::string_view argument,
                                                     device::Stream& stream, Context& context) {
  if (stream.holds(matrix.data, argument)) {
    const Entries<T> entries{Pointer<const T>(matrix.data), matrix.rows, matrix.columns,
                             matrix.row_stride, matrix.column_stride};
    return std::make_unique<DeviceMatrix>(entries, stream);
  }
  // It keeps its order, and a row or column that is repeated crosses once.
  const bool by_columns = matrix.column_stride != 1 && matrix.row_stride == 1;
  if (by_columns) matrix = matrix.transposed();
  MatrixView<T> distinct = matrix;
  if (matrix.row_stride == 0) distinct.rows = 1;
  if (matrix.column_stride == 0) distinct.columns = 1;
  device::Array<T> storage = upload_in_row_order(distinct, stream, context);
  const Entries<T> entries{storage.data(), matrix.rows, matrix.columns,
                           matrix.row_stride == 0 ? 0 : distinct.columns,
                           matrix.column_stride == 0 ? 0 : 1};
  return std::make_unique<DeviceMatrix>(by_columns ? entries.transposed() : entries, stream,
                                        std::move(storage));
}

template <class T>
template <class To>
std::unique_ptr<DeviceMatrix<To>> DeviceMatrix<T>::copy(Entries<double> addend) const {
  return copied<T, To>({.from = entries_, .addend = addend, .height = rows(), .width = columns()},
                       *stream_);
}

template <class T>
void DeviceMatrix<T>::for_each(Side side, const typename Panels<T>::Visit& visit) const {
  visit(0, side == Side::kRows ? entries_ : entries_.transposed());
}

template <class T>
void DeviceMatrix<T>::gather(Pointer<const Pair> pairs, Index count, Pointer<double> costs) const {
  stream_->launch_for_each(count, GatherEntries<T>{entries_, pairs, count, costs});
}

template <class T>
std::unique_ptr<Panels<T>> DeviceMatrix<T>::subset(std::span<const Node> rows,
                                                   std::span<const Node> columns) const {
  const device::Array<Node> kept_rows = stream_->upload(rows);
  const device::Array<Node> kept_columns = stream_->upload(columns);
  return copied<T, T>({.from = entries_,
                       .rows = kept_rows.data(),
                       .columns = kept_columns.data(),
                       .height = kept_rows.size(),
                       .width = kept_columns.size()},
                      *stream_);
}

template class DeviceMatrix<float>;
template class DeviceMatrix<double>;
template std::unique_ptr<DeviceMatrix<float>> DeviceMatrix<float>::copy(Entries<double>) const;
template std::unique_ptr<DeviceMatrix<double>> DeviceMatrix<float>::copy(Entries<double>) const;
template std::unique_ptr<DeviceMatrix<double>> DeviceMatrix<double>::copy(Entries<double>) const;
template device::Array<float> upload_rows(Index, Index, device::Purpose,
                                          const std::function<void(Index, std::span<float>)>&,
                                          device::Stream&, Context&);
template device::Array<double> upload_rows(Index, Index, device::Purpose,
                                           const std::function<void(Index, std::span<double>)>&,
                                           device::Stream&, Context&);

}  // namespace longgrain::ot::cuda
