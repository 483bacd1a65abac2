#include "ot/cuda/point_panels.hpp"

#include <algorithm>
#include <utility>

#include "ot/cuda/device_matrix.hpp"
#include "ot/cuda/kernels/distances.hpp"

namespace longgrain::ot::cuda {
namespace {

constexpr device::Purpose kDistances{"a panel of distances"};

class PointPanels final : public Panels<double> {
 public:
  PointPanels(PointSets pair, Norm norm, PanelLimits limits, device::Stream& stream,
              Context& context)
      : pair_(std::move(pair)),
        norm_(norm),
        limits_(limits),
        stream_(&stream),
        context_(&context) {}

  [[nodiscard]] Index rows() const override { return x().size; }
  [[nodiscard]] Index columns() const override { return y().size; }
  [[nodiscard]] std::optional<Entries<double>> whole() const override { return std::nullopt; }

  // Swapping two points changes only the signs of the steps between them.
  void for_each(Side side, const Visit& visit) const override {
    const Points& from = side == Side::kRows ? x() : y();
    const Points& to = side == Side::kRows ? y() : x();
    const Index height = panel_height(from, to);
    if (panel_.size() < height * to.size) {
      panel_ = {};
      panel_ = stream_->allocate<double>(height * to.size, kDistances);
    }
    for (Index first = 0; first < from.size; first += height) {
      visit(first, form(from, first, to, panel_.data()));
    }
  }

  void gather(Pointer<const Pair> pairs, Index count, Pointer<double> costs) const override {
    stream_->launch_for_each(count, GatherDistances{x(), y(), norm_, pairs, count, costs});
  }

  [[nodiscard]] std::unique_ptr<Panels> subset(std::span<const Node> rows,
                                               std::span<const Node> columns) const override {
    const Index dimensions = x().dimensions;
    PointSets chosen;
    chosen.storage =
        stream_->allocate<double>((std::ssize(rows) + std::ssize(columns)) * dimensions);
    const auto choose = [&](const Points& from, std::span<const Node> points, Pointer<double> to) {
      const auto list = stream_->upload(points);
      stream_->launch_for_each(list.size() * dimensions,
                               ChoosePoints{from, list.data(), list.size(), to});
      chosen.sets.push_back({to, list.size(), dimensions});
    };
    choose(x(), rows, chosen.storage.data());
    choose(y(), columns, chosen.storage.data() + (std::ssize(rows) * dimensions));
    return distance_panels(std::move(chosen), norm_, limits_, *stream_, *context_);
  }

  [[nodiscard]] std::unique_ptr<Panels> formed_whole() const {
    auto storage = stream_->allocate<double>(rows() * columns(), {"the matrix of distances"});
    for (Index first = 0; first < rows();) {
      first += form(x(), first, y(), storage.data() + (first * columns())).rows;
    }
    const Entries<double> entries{storage.data(), rows(), columns(), columns()};
    return std::make_unique<DeviceMatrix<double>>(entries, *stream_, std::move(storage));
  }

 private:
  [[nodiscard]] const Points& x() const { return pair_.sets[0]; }
  [[nodiscard]] const Points& y() const { return pair_.sets[1]; }

  [[nodiscard]] Index panel_height(const Points& from, const Points& to) const {
    const Index most = std::max<Index>(limits_.panel / to.size, 1);
    if (most >= from.size) return from.size;
    return most < DistanceJob::kTile ? most : most - (most % DistanceJob::kTile);
  }

  // Queues the panel that starts at point `first`, once the one before it is done.
  Entries<double> form(const Points& from, Index first, const Points& to,
                       Pointer<double> panel) const {
    if (first > 0) {
      stream_->wait();
      context_->monitor.poll();
    }
    const Index height = std::min(panel_height(from, to), from.size - first);
    const Points run{from.coordinates + (first * from.dimensions), height, from.dimensions};
    const DistanceJob job{run, to, norm_, panel};
    stream_->launch(job.blocks(), FormDistances{job});
    return {panel, height, to.size, to.size};
  }

  PointSets pair_;
  Norm norm_;
  PanelLimits limits_;
  device::Stream* stream_;
  Context* context_;
  mutable device::Array<double> panel_;
};

}  // namespace

PanelLimits panel_limits(Index dimensions, const device::Stream& stream) {
  constexpr Index kLargestPanel = Index{1} << 26;
  constexpr Index kStepsPerMultiprocessor = Index{1} << 26;
  const auto room = static_cast<Index>(stream.free_bytes() / sizeof(double));
  return {room / 4, std::min({kLargestPanel, room / 8,
                              kStepsPerMultiprocessor * stream.multiprocessors() / dimensions})};
}

std::unique_ptr<Panels<double>> distance_panels(PointSets pair, Norm norm, PanelLimits limits,
                                                device::Stream& stream, Context& context) {
  auto panels = std::make_unique<PointPanels>(std::move(pair), norm, limits, stream, context);
  if (panels->rows() * panels->columns() <= limits.whole) return panels->formed_whole();
  return panels;
}

}  // namespace longgrain::ot::cuda
