#include "ot/cuda/staging.hpp"

#include <algorithm>

namespace longgrain::ot::cuda {
namespace {

// Writes consecutive values to a device in copies that are neither tiny nor too long to interrupt.
template <class T>
class Uploader {
 public:
  Uploader(Pointer<T> to, device::Stream& stream, Context& context)
      : next_(to), stream_(&stream), context_(&context) {}

  void append(MatrixView<T> view) {
    const Index size = view.rows * view.columns;
    if (view.column_stride == 1 && view.row_stride == view.columns && size >= kWorthACopy) {
      flush();
      send({view.data, static_cast<std::size_t>(size)});
      return;
    }
    for (Index i = 0; i < view.rows; ++i) {
      const Index first = std::ssize(waiting_);
      waiting_.resize(first + view.columns);
      for (Index j = 0; j < view.columns; ++j) waiting_[first + j] = view(i, j);
      if (std::ssize(waiting_) >= kLongestCopy) flush();
    }
  }

  void flush() {
    send(waiting_);
    waiting_.clear();
  }

 private:
  static constexpr Index kWorthACopy = Index{1} << 17;
  static constexpr Index kLongestCopy = Index{1} << 21;

  void send(std::span<const T> values) {
    while (!values.empty()) {
      const Index count = std::min(kLongestCopy, std::ssize(values));
      context_->monitor.poll();
      stream_->upload(next_, values.first(count));
      next_ = next_ + count;
      values = values.subspan(count);
    }
  }

  Pointer<T> next_;
  device::Stream* stream_;
  Context* context_;
  std::vector<T> waiting_;
};

}  // namespace

template <class T>
Staged<T> stage(std::span<const NamedView<T>> arguments, device::Stream& stream, Context& context) {
  Staged<T> staged;
  std::vector<Index> on_host;
  Index size = 0;
  for (const auto& [view, name] : arguments) {
    if (!stream.holds(view.data, name)) {
      on_host.push_back(std::ssize(staged.entries));
      size += view.rows * view.columns;
    }
    staged.entries.push_back({Pointer<const T>(view.data), view.rows, view.columns, view.row_stride,
                              view.column_stride});
  }
  staged.storage = stream.allocate<T>(size, {"a copy of the input"});
  Pointer<T> next = staged.storage.data();
  Uploader<T> uploader(next, stream, context);
  for (const Index at : on_host) {
    const MatrixView<T> view = arguments[at].view;
    uploader.append(view);
    staged.entries[at] = {next, view.rows, view.columns, view.columns, 1};
    next = next + (view.rows * view.columns);
  }
  uploader.flush();
  return staged;
}

template Staged<float> stage(std::span<const NamedView<float>>, device::Stream&, Context&);
template Staged<double> stage(std::span<const NamedView<double>>, device::Stream&, Context&);

}  // namespace longgrain::ot::cuda
