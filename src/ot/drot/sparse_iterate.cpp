#include "ot/drot/sparse_iterate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/bucket_sort.hpp"
#include "ot/cuda/device_epoch.hpp"
#include "ot/penalty/penalty.hpp"

namespace longgrain::ot {
namespace {

constexpr Index round_up_to_slices(Index count) {
  return ceil_div(count, kSliceWidth) * kSliceWidth;
}

template <class T>
double squared_distance(const AlignedVector<T>& from, const AlignedVector<T>& to,
                        const AlignedVector<T>& steps) {
  double sum = 0;
  for (std::size_t at = 0; at < from.size(); ++at) {
    const double change = to[at] - from[at];
    sum += change * change / (steps[at] + std::numeric_limits<double>::min());
  }
  return sum;
}

}  // namespace

template <class T>
void SparseIterate<T>::Side::set_up(Index at, double arc_steps, double root_of_scale,
                                    StepSizes sizes) {
  const double scale = root_of_scale * root_of_scale;
  const double least = 1.5 * sizes.boldness * mass[at] / scale;
  step[at] = static_cast<T>(mass[at] > 0 ? 0.5 / std::max(arc_steps, least) : 0);
  reach[at] = static_cast<T>(sizes.reach * scale);
}

template <class T>
bool SparseIterate<T>::Side::is_held_back() const {
  return !std::ranges::equal(
      potential, reach, [](T change, T most) { return change == 0 || std::abs(change) < most; });
}

template <class T>
SparseIterate<T>::SparseIterate(const Problem& problem, const WorkingSet& set,
                                const Potentials& potentials, StepSizes sizes, Context& context)
    : context_(&context),
      kernels_(kernels_for<T>(context.isa)),
      stream_(steps_on_device(problem, set) ? problem.cost->stream() : nullptr),
      penalty_(problem.penalty),
      cost_unit_(sizes.cost_scale),
      mass_unit_(1 / static_cast<double>(std::max(set.rows(), set.columns()))),
      rows_(round_up_to_slices(set.rows()) + kSliceWidth),  // Padding entries use the extra rows.
      columns_(round_up_to_slices(set.columns())) {
  lay_out(set);
  context.monitor.poll();
  fill(problem, set, potentials, sizes,
       sizes.local ? LocalScales(set, potentials, cost_unit_) : LocalScales(set));
}

template <class T>
void SparseIterate<T>::lay_out(const WorkingSet& set) {
  Index highest = 0;
  for (Index j = 0; j < set.columns(); ++j) highest = std::max(highest, std::ssize(set.column(j)));
  const auto rank = [&](Node j) { return highest - std::ssize(set.column(j)); };
  column_at_ = bucket_sort<Node>(nodes_in({0, set.columns()}), highest + 1, rank).items;

  start_ = {0};
  for (Index at = 0; at < set.columns(); at += kSliceWidth) {
    start_.push_back(start_.back() + (std::ssize(set.column(column_at_[at])) * kSliceWidth));
  }

  const Index entries = start_.back();
  const int parts = parts_for_arcs(entries, set.rows(), *context_);
  for (int part = 0; part < parts; ++part) {
    part_start_.push_back(std::ranges::lower_bound(start_, entries * part / parts) -
                          start_.begin());
  }
  part_start_.push_back(std::ssize(start_) - 1);
  row_sums_.resize(parts * rows_.mass.size());
  row_.resize(entries);
  for (AlignedVector<T>* array : {&cost_, &step_, &anchor_, &x_, &image_}) array->resize(entries);
  if (penalty_ == nullptr) return;
  link_.resize(entries);
  if (penalty_->has_capacity()) capacity_.resize(entries);
  if (penalty_->group_weight() > 0) scratch_.resize(parts * start_[1]);
}

// Any positive arc steps converge, if a node's step is at most 1 / (2 * the sum of its arcs'). An
// arc's step follows the flow that it can expect, and is short if the arc is far from use, which
// leaves its ends a longer step.
template <class T>
void SparseIterate<T>::fill(const Problem& problem, const WorkingSet& set,
                            const Potentials& potentials, StepSizes sizes,
                            const LocalScales& scales) {
  constexpr double kUsualDegree = 10;
  const auto root_of_share = [](double mass, double degree) {
    return std::sqrt(mass * kUsualDegree / std::max(degree, 1.0));
  };
  std::vector<double> row_factor(set.rows());
  for (const Arc& arc : set.arcs()) ++row_factor[arc.row];
  for (Index i = 0; i < set.rows(); ++i) {
    rows_.mass[i] = static_cast<T>(problem.a[i] / mass_unit_);
    row_factor[i] = root_of_share(rows_.mass[i], row_factor[i]);
  }
  for (Index at = 0; at < std::ssize(row_); ++at) {
    row_[at] = static_cast<Node>(std::ssize(rows_.mass) - kSliceWidth + (at % kSliceWidth));
  }
  const int parts = static_cast<int>(part_start_.size()) - 1;
  std::vector<std::vector<double>> row_steps(parts, std::vector<double>(set.rows()));
  context_->team.run(parts, [&](int part) {
    const Index last = std::min(part_start_[part + 1] * kSliceWidth, set.columns());
    for (Index place = part_start_[part] * kSliceWidth; place < last; ++place) {
      const std::span<const Arc> column = set.column(column_at_[place]);
      const double mass = problem.b[column_at_[place]] / mass_unit_;
      const double factor =
          sizes.boldness * root_of_share(mass, static_cast<double>(column.size()));
      const Index first = start_[place / kSliceWidth] + (place % kSliceWidth);
      fill_column(first, column, potentials, factor, row_factor, scales);
      if (penalty_ != nullptr) fill_penalty(first, column);
      double column_steps = 0;
      for (Index at = first; const Arc& arc : column) {
        row_steps[part][arc.row] += step_[at];
        column_steps += step_[at];
        at += kSliceWidth;
      }
      columns_.mass[place] = static_cast<T>(mass);
      columns_.set_up(place, column_steps, scales.columns[column_at_[place]], sizes);
    }
  });
  for (Index i = 0; i < set.rows(); ++i) {
    for (int part = 1; part < parts; ++part) row_steps[0][i] += row_steps[part][i];
    rows_.set_up(i, row_steps[0][i], scales.rows[i], sizes);
  }
}

template <class T>
void SparseIterate<T>::fill_column(Index at, std::span<const Arc> column,
                                   const Potentials& potentials, double factor,
                                   std::span<const double> row_factor, const LocalScales& scales) {
  constexpr double kFarthest = 1e12;  // Keeps a huge cost within float32.
  for (const Arc& arc : column) {
    const double reduced =
        std::clamp(arc.reduced_cost(potentials) / cost_unit_, -kFarthest, kFarthest);
    row_[at] = arc.row;
    cost_[at] = static_cast<T>(reduced);
    const double scale = scales.rows[arc.row] * scales.columns[arc.column];
    step_[at] =
        static_cast<T>(factor * row_factor[arc.row] / (scale + (1.5 * positive_part(reduced))));
    x_[at] = static_cast<T>(arc.flow / mass_unit_);
    at += kSliceWidth;
  }
}

// A group's prox is in closed form only if its entries have one step, so they get their mean.
template <class T>
void SparseIterate<T>::fill_penalty(Index at, std::span<const Arc> column) {
  for (auto arc = column.begin(); arc != column.end();) {
    const Index opener = at;
    const Node group = penalty_->group(arc->row);
    const bool covered = penalty_->covers(arc->row, arc->column);
    double steps = 0;
    for (; arc != column.end() && penalty_->group(arc->row) == group; ++arc, at += kSliceWidth) {
      const GroupLink link = at == opener ? kOpensGroup : kJoinsGroup;
      link_[at] = covered ? link : kExempt;
      steps += step_[at];
      if (capacity_.empty()) continue;
      capacity_[at] =
          static_cast<T>(std::min(penalty_->capacity(arc->row, arc->column), 1e9) / mass_unit_);
    }
    if (!covered || !penalty_->has_groups()) continue;
    const auto mean = static_cast<T>(steps * kSliceWidth / static_cast<double>(at - opener));
    for (Index member = opener; member < at; member += kSliceWidth) step_[member] = mean;
  }
}

template <class T>
void SparseIterate<T>::apply_custom_prox(const void* self, Index slice, T* image) {
  const auto& iterate = *static_cast<const SparseIterate*>(self);
  const Index first = iterate.start_[slice];
  const Index size = iterate.start_[slice + 1] - first;
  std::vector<Node> rows;
  std::vector<double> x;
  for (Index lane = 0; lane < kSliceWidth; ++lane) {
    rows.clear();
    x.clear();
    for (Index at = lane; at < size && iterate.link_[first + at] != T{kExempt}; at += kSliceWidth) {
      rows.push_back(iterate.row_[first + at]);
      x.push_back(iterate.mass_unit_ * image[at]);
    }
    if (rows.empty()) continue;
    const double step = iterate.step_[first + lane] * iterate.mass_unit_ / iterate.cost_unit_;
    iterate.penalty_->custom_prox({iterate.column_at_[(slice * kSliceWidth) + lane], rows}, x,
                                  step);
    for (Index at = lane; const double flow : x) {
      image[at] = static_cast<T>(flow / iterate.mass_unit_);
      at += kSliceWidth;
    }
  }
}

template <class T>
SparseStep<T> SparseIterate<T>::whole_step() {
  const bool custom = penalty_ != nullptr && penalty_->is_custom();
  const bool shrinks = penalty_ != nullptr && !custom;
  Shrinkage<T> shrinkage{};
  if (shrinks) {
    constexpr double kStrongest = 1e30;  // Keeps the weights within float32.
    shrinkage = {
        static_cast<T>(std::min(penalty_->quadratic() * mass_unit_ / cost_unit_, kStrongest)),
        static_cast<T>(std::min(penalty_->group_weight() / cost_unit_, kStrongest)),
        capacity_.empty() ? nullptr : capacity_.data()};
  }
  return {.start = start_.data(),
          .first_slice = 0,
          .last_slice = part_start_.back(),
          .row = row_.data(),
          .cost = cost_.data(),
          .step = step_.data(),
          .anchor = anchor_.data(),
          .x = x_.data(),
          .image = image_.data(),
          .u = rows_.potential.data(),
          .columns = columns_.view(),
          .link = shrinks ? link_.data() : nullptr,
          .shrinkage = shrinkage,
          .prox = custom ? apply_custom_prox : nullptr,
          .prox_state = this};
}

template <class T>
void SparseIterate<T>::step(T keep, bool keep_image) {
  const int parts = static_cast<int>(part_start_.size()) - 1;
  const Index rows = std::ssize(rows_.mass);
  const SparseStep<T> whole = whole_step();
  context_->team.run(parts, [&](int part) {
    SparseStep<T> share = whole;
    share.first_slice = part_start_[part];
    share.last_slice = part_start_[part + 1];
    // A part's first slice is its tallest, so its place in `image_` can serve as the scratch.
    if (!keep_image) share.image += start_[share.first_slice];
    share.keep_image = keep_image;
    share.keep = keep;
    share.scratch = scratch_.data() + (part * (std::ssize(scratch_) / parts));
    share.row_sums = &row_sums_[part * rows];
    kernels_.sparse_step(share);
  });
  kernels_.step_rows(rows_.view(), keep, row_sums_.data(), parts, rows);
}

template <class T>
Movement SparseIterate<T>::run_epoch(Index steps) {
  anchor_ = x_;
  rows_.anchor = rows_.potential;
  columns_.anchor = columns_.potential;
  steps = context_->monitor.allowance(steps);
  if (steps == 0) return {};
  std::optional<cuda::DeviceEpoch<T>> on_device;
  if (stream_ != nullptr) {
    on_device.emplace(whole_step(), rows_.view(), std::ssize(rows_.mass), *stream_);
  }
  for (Index taken = 0; taken < steps; ++taken) {
    if (context_->monitor.exhausted()) steps = taken + 1;
    const T keep = static_cast<T>(taken + 1) / static_cast<T>(taken + 2);
    if (on_device) {
      on_device->step(keep);
    } else {
      step(keep, taken + 1 == steps);
    }
  }
  if (on_device) on_device->fetch_images();
  context_->monitor.count(steps);
  x_ = image_;
  rows_.potential = rows_.image;
  columns_.potential = columns_.image;
  return {std::sqrt(squared_distance(anchor_, x_, step_)),
          std::sqrt(squared_distance(rows_.anchor, rows_.potential, rows_.step) +
                    squared_distance(columns_.anchor, columns_.potential, columns_.step)),
          rows_.is_held_back() || columns_.is_held_back()};
}

template <class T>
void SparseIterate<T>::store(WorkingSet& set, Potentials& potentials) const {
  for (Index i = 0; i < set.rows(); ++i) potentials.u[i] += cost_unit_ * rows_.potential[i];
  for (Index place = 0; place < set.columns(); ++place) {
    const Node j = column_at_[place];
    potentials.v[j] += cost_unit_ * columns_.potential[place];
    Index at = start_[place / kSliceWidth] + (place % kSliceWidth);
    for (Arc& arc : set.column(j)) {
      arc.flow = mass_unit_ * x_[at];
      at += kSliceWidth;
    }
  }
}

template class SparseIterate<float>;
template class SparseIterate<double>;

Movement run_epoch(const Problem& problem, Estimate& estimate, StepSizes sizes, Index steps,
                   double accuracy, Context& context) {
  constexpr double kFloat32Accuracy = 1e-5;
  constexpr Index kFloat32Steps = 8192;
  const auto run = [&]<class T>(SparseIterate<T> iterate) {
    const Movement moved = iterate.run_epoch(steps);
    iterate.store(estimate.set, estimate.potentials);
    return moved;
  };
  if (accuracy >= kFloat32Accuracy && context.monitor.iterations() < kFloat32Steps) {
    return run(SparseIterate<float>(problem, estimate.set, estimate.potentials, sizes, context));
  }
  return run(SparseIterate<double>(problem, estimate.set, estimate.potentials, sizes, context));
}

}  // namespace longgrain::ot
