#include "ot/cuda/device_epoch.hpp"

#include <algorithm>

#include "base/bucket_sort.hpp"

namespace longgrain::ot::cuda {

template <class T>
DeviceEpoch<T>::DeviceEpoch(const SparseStep<T>& all, const Nodes<T>& rows, Index row_count,
                            device::Stream& stream)
    : host_(all),
      host_rows_(rows),
      stream_(&stream),
      entries_(all.start[all.last_slice]),
      slice_start_(stream.upload(std::span(all.start, all.last_slice + 1))),
      row_(stream.upload(std::span(all.row, entries_))) {
  const auto scratch = [this] {
    return values_.emplace_back(stream_->allocate<T>(entries_)).data();
  };
  row_step_.count = row_count;
  row_step_.rows = copy_of(rows, row_count);
  slice_step_ = {.start = slice_start_.data(),
                 .row = row_.data(),
                 .cost = copy_of(all.cost, entries_),
                 .step = copy_of(all.step, entries_),
                 .anchor = copy_of(all.anchor, entries_),
                 .link = copy_of(all.link, entries_),
                 .capacity = copy_of(all.shrinkage.capacity, entries_),
                 .quadratic = all.shrinkage.quadratic,
                 .group = all.shrinkage.group,
                 .u = row_step_.rows.potential,
                 .columns = copy_of(all.columns, all.last_slice * kSliceWidth),
                 .x = copy_of(all.x, entries_),
                 .image = scratch(),
                 .reflected = scratch()};
  row_step_.reflected = slice_step_.reflected;
  index_rows();
}

template <class T>
Pointer<T> DeviceEpoch<T>::copy_of(const T* values, Index count) {
  if (values == nullptr) return {};
  return values_.emplace_back(stream_->upload(std::span(values, count))).data();
}

template <class T>
DeviceNodes<T> DeviceEpoch<T>::copy_of(const Nodes<T>& nodes, Index count) {
  return {copy_of(nodes.potential, count), copy_of(nodes.anchor, count),
          copy_of(nodes.mass, count),      copy_of(nodes.step, count),
          copy_of(nodes.image, count),     copy_of(nodes.reach, count)};
}

// A row that takes no step needs no sum. The padding entries all belong to a few such rows.
template <class T>
void DeviceEpoch<T>::index_rows() {
  std::vector<Index> entries;
  entries.reserve(entries_);
  for (Index at = 0; at < entries_; ++at) {
    if (host_rows_.step[host_.row[at]] != 0) entries.push_back(at);
  }
  const Buckets<Index> rows =
      bucket_sort<Index>(entries, row_step_.count, [this](Index at) { return host_.row[at]; });
  row_start_ = stream_->upload(rows.start);
  row_entries_ = stream_->upload(rows.items);
  row_step_.start = row_start_.data();
  row_step_.entries = row_entries_.data();
}

template <class T>
void DeviceEpoch<T>::step(T keep) {
  constexpr Index kMostQueued = 64;  // So that a time limit or Ctrl-C finds little still to run.
  slice_step_.keep = row_step_.keep = keep;
  stream_->launch(host_.last_slice, slice_step_);
  stream_->launch_for_each(row_step_.count * RowStep<T>::kLanesPerRow, row_step_);
  if (++taken_ % kMostQueued == 0) stream_->wait();
}

template <class T>
void DeviceEpoch<T>::fetch_images() {
  std::ranges::copy(stream_->download(slice_step_.image, entries_), host_.image);
  std::ranges::copy(stream_->download(row_step_.rows.image, row_step_.count), host_rows_.image);
  std::ranges::copy(stream_->download(slice_step_.columns.image, host_.last_slice * kSliceWidth),
                    host_.columns.image);
}

template class DeviceEpoch<float>;
template class DeviceEpoch<double>;

}  // namespace longgrain::ot::cuda
