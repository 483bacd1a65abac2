#include "ot/entropic/derivatives.hpp"

#include <algorithm>
#include <functional>

#include "base/aligned_vector.hpp"
#include "base/text.hpp"
#include "ot/entropic/dual.hpp"
#include "ot/entropic/plan_reader.hpp"

namespace longgrain::ot::entropic {
namespace {

// A tile of weights stays in the nearest cache while all the coordinates go by.
constexpr Index kBand = 4 * Index{kPullRows};
constexpr Index kTileWidth = 128;

Pull pull_for(Norm norm, const Kernels& kernels) {
  if (norm == Norm::kCityblock) return kernels.pull_by_sign;
  return norm == Norm::kChebyshev ? kernels.pull_by_largest : kernels.pull_by_difference;
}

void transpose(const double* from, Index rows, Index columns, double* to, Index stride) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) to[(j * stride) + i] = from[(i * columns) + j];
  }
}

class GradientPass {
 public:
  GradientPass(const EntropicPlan& plan, const CloudPair& clouds, const PairFactors& factors,
               Context& context)
      : plan_(&plan),
        factors_(&factors),
        clouds_(&clouds),
        reader_(plan, clouds, context),
        n_(clouds.y.size()),
        dimensions_(clouds.x.dimensions),
        stride_(8 * (ceil_div(2 * n_, 8) | 1)),
        y_by_axis_(n_ * dimensions_),
        sums_(reader_.passes().parts(), n_ * dimensions_) {
    transpose(clouds.y.coordinates.data(), n_, dimensions_, y_by_axis_.data(), n_);
  }

  PointGradients run() {
    RowPasses& passes = reader_.passes();
    PointGradients gradients{std::vector<double>(clouds_->x.coordinates.size()),
                             std::vector<double>(y_by_axis_.size())};
    std::vector<AlignedVector<double>> bands(passes.parts());
    const Index work = kBand * n_ * (passes.cost().entry_work + (dimensions_ / 4));
    passes.context().sweep(
        passes.parts(), ceil_div(passes.rows(), kBand), work, [&](int part, Range block) {
          bands[part].resize(kBand * stride_);
          for (Index number = block.begin; number < block.end; ++number) {
            pull_band(part, run_of(number, kBand, passes.rows()), bands[part], gradients.x.data());
          }
        });
    std::vector<double> pulls(y_by_axis_.size());
    sums_.drain(pulls);
    transpose(pulls.data(), dimensions_, n_, gradients.y.data(), dimensions_);
    const double factor = plan_->mass * (clouds_->norm == Norm::kSquared ? 2 : 1);
    for (double& slope : gradients.x) slope *= factor;
    for (double& slope : gradients.y) slope *= -factor;
    return gradients;
  }

 private:
  // Writes a row's weights, and after them its distances.
  void weigh(const RowPasses::Row& row, double* weights) const {
    reader_.write_shares(row, weights);
    double* distances = weights + n_;
    if (plan_->row_offset.empty() && plan_->column_offset.empty()) {
      std::copy_n(row.cost, n_, distances);
    } else {
      reader_.cost().read({row.index, row.index + 1}, {0, n_}, distances);
    }
    if (const auto& [rows, columns, cost] = *factors_; !rows.empty()) {
      const double own = rows[row.index];
      for (Index j = 0; j < n_; ++j) weights[j] *= own + columns[j] + (cost * distances[j]);
    }
    if (clouds_->norm != Norm::kEuclidean) return;
    for (Index j = 0; j < n_; ++j) weights[j] /= distances[j] > 0 ? distances[j] : kInfinity;
  }

  void pull_band(int part, Range rows, std::span<double> band, double* gradient) {
    RowPasses& passes = reader_.passes();
    for (Index r = 0; r < rows.size(); ++r)
      weigh(passes.read(rows.begin + r, part), &band[r * stride_]);
    std::ranges::fill(band.subspan(rows.size() * stride_), 0);
    std::vector<double> x(kBand * dimensions_);
    std::vector<double> totals(x.size());
    transpose(clouds_->x[rows.begin].data(), rows.size(), dimensions_, x.data(), kBand);
    const Pull pull = pull_for(clouds_->norm, passes.kernels());
    for (Index j = 0; j < n_; j += kTileWidth) {
      for (Index c = 0; c < dimensions_; ++c) {
        for (Index r = 0; r < rows.size(); r += kPullRows) {
          double* weights = &band[(r * stride_) + j];
          pull({weights, weights + n_, stride_, &x[(c * kBand) + r], &y_by_axis_[(c * n_) + j],
                &totals[(c * kBand) + r], sums_.of(part) + (c * n_) + j},
               std::min(kTileWidth, n_ - j));
        }
      }
    }
    transpose(totals.data(), dimensions_, kBand, x.data(), dimensions_);
    std::copy_n(x.begin(), rows.size() * dimensions_, gradient + (rows.begin * dimensions_));
  }

  const EntropicPlan* plan_;
  const PairFactors* factors_;
  const CloudPair* clouds_;
  PlanReader reader_;
  Index n_;
  Index dimensions_;
  Index
      stride_;  // An odd number of cache lines, so that the rows of a band do not evict each other.
  std::vector<double> y_by_axis_;
  ColumnSums sums_;
};

}  // namespace

PointGradients point_gradients(const EntropicPlan& plan, const CloudPair& clouds, Context& context,
                               const PairFactors& factors) {
  const Index parts = context.parts_for_pass(clouds.x.size(), clouds.y.size());
  const Index per_column = ((3 + parts) * clouds.y.dimensions) + (2 * kBand * parts);
  require_memory(8 * static_cast<double>(per_column * clouds.y.size()),
                 "the gradient in y for each thread", "use fewer threads");
  return GradientPass(plan, clouds, factors, context).run();
}

std::vector<double> soft_minima(const CostRows& cost, std::span<const double> potentials,
                                std::span<const double> weights, double eps, Context& context) {
  if (std::ssize(potentials) != cost.columns || std::ssize(weights) != cost.columns) {
    reject("cost has ", cost.columns, " columns, but there are ", potentials.size(),
           " potentials and ", weights.size(), " weights");
  }
  Dual dual{Side(std::vector<double>(cost.rows, 1)), Side(weights), eps};
  for (Index j = 0; j < cost.columns; ++j) dual.columns.potential[j] = {potentials[j]};
  RowPasses passes(cost, context);
  std::vector<double> minima = row_excess(dual, passes);
  std::ranges::transform(minima, minima.begin(), std::negate{});
  return minima;
}

}  // namespace longgrain::ot::entropic
