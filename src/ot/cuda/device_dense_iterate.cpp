#include "ot/cuda/device_dense_iterate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ot/cuda/strands.hpp"
#include "ot/drot/dense_duals.hpp"

namespace longgrain::ot::cuda {
namespace {

constexpr Index kStepsInGraph = 16;

// With no groups, any runs of rows will do for the gap.
std::vector<Index> group_ends(const Penalty& penalty) {
  if (penalty.has_groups()) return penalty.group_ends();
  constexpr Index kRun = Index{32} * kStrands;
  const Index rows = std::ssize(penalty.rows_in_order());
  std::vector<Index> ends;
  for (Index first = 0; first < rows; first += kRun) ends.push_back(std::min(first + kRun, rows));
  return ends;
}

// Deep tiles leave fewer partial sums, but a small matrix needs many blocks to fill the device.
template <class T>
int depth_for(Index rows, Index across, int multiprocessors) {
  constexpr Index kBlocksEach = 8;
  int depth = EntryStep<T>::kDeepest;
  while (depth > EntryStep<T>::kRowsInFlight &&
         across * ceil_div(rows, Index{depth} * EntryStep<T>::kWarps) <
             kBlocksEach * multiprocessors) {
    depth /= 2;
  }
  return depth;
}

double absolute_sum(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + std::abs(value); });
}

}  // namespace

template <class T>
DeviceDenseIterate<T>::DeviceDenseIterate(const DeviceCost<T>& cost, const Problem& problem,
                                          const Penalty& penalty, Context& context)
    : problem_(problem),
      penalty_(&penalty),
      stream_(cost.stream()),
      tables_(cost, problem, penalty, context),
      rho_(stream_->allocate<double>(1)),
      excess_(stream_->allocate<double>(2)),
      strands_(stream_->upload(strands_for(group_ends(penalty)))),
      strand_tiles_(ceil_div(tables_.state().stride, Index{kPacksAcross} * kPackWidth<T>)),
      sketch_(stream_->allocate<T>(strands_.size() * kPacksAcross * strand_tiles_)) {
  const auto duals_for = [this](std::span<const double> masses) {
    return Duals{stream_->allocate<double>(std::ssize(masses)),
                 stream_->allocate<double>(std::ssize(masses)), stream_->upload(masses)};
  };
  std::vector<double> padded_b(problem.b.begin(), problem.b.end());
  padded_b.resize(tables_.state().stride);
  rows_ = duals_for(in_order(problem.a));
  columns_ = duals_for(padded_b);
  describe_steps();
}

template <class T>
DenseState<T> DeviceDenseIterate<T>::state() const {
  DenseState<T> state = tables_.state();
  state.u = rows_.changes.data();
  state.v = columns_.changes.data();
  state.rho = rho_.data();
  return state;
}

template <class T>
std::vector<double> DeviceDenseIterate<T>::in_order(std::span<const double> of_rows) const {
  std::vector<double> ordered(of_rows.size());
  std::ranges::transform(penalty_->rows_in_order(), ordered.begin(),
                         [&](Node i) { return of_rows[i]; });
  return ordered;
}

template <class T>
void DeviceDenseIterate<T>::describe_steps() {
  const DenseState<T> dense = state();
  const bool grouped = penalty_->has_groups();
  const Index across =
      grouped ? strand_tiles_ : ceil_div(dense.stride, Index{device::kWarp} * kPackWidth<T>);
  const int depth = depth_for<T>(dense.rows, across, stream_->multiprocessors());
  const Index bands = grouped ? strands_.size() / kStrands
                              : ceil_div(dense.rows, Index{depth} * EntryStep<T>::kWarps);
  const Index blocks = bands * across;
  rows_.sums = stream_->allocate<T>(across * dense.rows);
  columns_.sums = stream_->allocate<T>(bands * dense.stride);
  totals_ = stream_->allocate<double>(blocks);
  if (!grouped) live_ = stream_->allocate<std::uint32_t>(blocks * EntryStep<T>::kThreads);
  const PartialSums<T> sums{across, rows_.sums.data(), columns_.sums.data(), totals_.data()};

  const auto side = [](const Duals& duals, std::span<const double> masses, Index parts) {
    return DualSide<T>{duals.changes.data(),
                       duals.residuals.data(),
                       duals.masses.data(),
                       std::ssize(masses),
                       static_cast<double>(count_with_mass(masses)),
                       duals.sums.data(),
                       parts,
                       duals.masses.size()};
  };
  const Index dual_blocks =
      std::min(ceil_div(dense.rows, device::kWarp) + ceil_div(problem_.columns(), device::kWarp),
               Index{2} * stream_->multiprocessors());
  for (const int parity : {0, 1}) {
    launches_.push_back(grouped
                            ? stream_->describe(blocks, GroupStep<T>{dense, strands_.data(), sums})
                            : stream_->describe(blocks, EntryStep<T>{dense, depth, parity == 0,
                                                                     live_.data(), sums}));
    launches_.push_back(stream_->describe(
        dual_blocks, DualStep<T>{side(rows_, problem_.a, across), side(columns_, problem_.b, bands),
                                 totals_.data(), blocks, rho_.data(), excess_.data() + parity,
                                 excess_.data() + (1 - parity)}));
  }
  std::vector<device::Launch> run;
  for (Index step = 0; step < kStepsInGraph; step += 2) {
    run.insert(run.end(), launches_.begin(), launches_.end());
  }
  graph_ = stream_->record(run);
}

template <class T>
void DeviceDenseIterate<T>::start(const Potentials& potentials, const std::vector<Arc>& plan,
                                  double rho) {
  origin_ = potentials;
  odd_ = false;
  tables_.reduce_costs(potentials);
  tables_.set_plan(plan);
  const Residuals residuals(problem_, plan);
  stream_->upload(rows_.residuals.data(), in_order(residuals.rows));
  stream_->upload(columns_.residuals.data(), residuals.columns);
  stream_->upload(excess_.data(),
                  std::vector{std::reduce(residuals.rows.begin(), residuals.rows.end())});
  stream_->fill(rows_.changes, 0);
  stream_->fill(columns_.changes, 0);
  stream_->fill(live_, 0xff);
  stream_->fill(sketch_, 0);
  set_rho(rho);
  static_cast<void>(read());  // So that the next tells how far X has moved from here.
}

template <class T>
void DeviceDenseIterate<T>::set_rho(double rho) {
  stream_->upload(rho_.data(), std::vector<double>{rho_in<T>(rho)});
}

template <class T>
void DeviceDenseIterate<T>::advance(Index steps) {
  while (steps > 0) {
    if (!odd_ && steps >= kStepsInGraph) {
      graph_->replay();
      steps -= kStepsInGraph;
    } else {
      for (const device::Launch& launch : std::span(launches_).subspan(odd_ ? 2 : 0, 2)) {
        stream_->launch(launch);
      }
      odd_ = !odd_;
      --steps;
    }
  }
  stream_->wait();
}

template <class T>
Potentials DeviceDenseIterate<T>::potentials() const {
  Potentials now = origin_;
  const std::vector<double> u = stream_->download(rows_.changes);
  const std::vector<double> v = stream_->download(columns_.changes);
  for (Index place = 0; const Node i : penalty_->rows_in_order()) now.u[i] += u[place++];
  for (Index j = 0; j < problem_.columns(); ++j) now.v[j] += v[j];
  return now;
}

template <class T>
std::optional<Reading> DeviceDenseIterate<T>::read() {
  const auto terms = stream_->allocate<GapTerms>(strands_.size() / kStrands * strand_tiles_);
  stream_->launch(terms.size(),
                  MeasureGap<T>{state(), strands_.data(), strand_tiles_, columns_.masses.data(),
                                sketch_.data(), terms.data()});
  Reading reading;
  for (const GapTerms& tile : stream_->download(terms)) {
    reading.gap += tile.gap;
    reading.value += tile.value;
    reading.moved += tile.moved;
  }
  reading.moved = std::sqrt(reading.moved);
  reading.error = absolute_sum(stream_->download(rows_.residuals)) +
                  absolute_sum(stream_->download(columns_.residuals.data(), problem_.columns()));
  return reading;
}

template class DeviceDenseIterate<float>;
template class DeviceDenseIterate<double>;

}  // namespace longgrain::ot::cuda
