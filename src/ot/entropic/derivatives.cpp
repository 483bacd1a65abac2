#include "ot/entropic/derivatives.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "ot/entropic/dual.hpp"
#include "ot/entropic/plan_reader.hpp"

namespace longgrain::ot::entropic {
namespace {

// A tile of weights stays in the nearest cache while all the coordinates go by.
constexpr Index kBand = 8;
constexpr Index kTileWidth = 256;

Pull pull_for(Norm norm, const Kernels& kernels) {
  if (norm == Norm::kCityblock) return kernels.pull_by_sign;
  return norm == Norm::kChebyshev ? kernels.pull_by_largest : kernels.pull_by_difference;
}

class GradientPass {
 public:
  GradientPass(const EntropicPlan& plan, const CloudPair& clouds, Context& context)
      : plan_(&plan),
        clouds_(&clouds),
        reader_(plan, clouds, context),
        n_(clouds.y.size()),
        dimensions_(clouds.x.dimensions),
        by_axis_(n_ * dimensions_),
        sums_(reader_.passes().parts(), n_ * dimensions_) {
    for (Index j = 0; j < n_; ++j) {
      for (Index c = 0; c < dimensions_; ++c) by_axis_[(c * n_) + j] = clouds.y[j][c];
    }
  }

  PointGradients run() {
    RowPasses& passes = reader_.passes();
    PointGradients gradients{std::vector<double>(clouds_->x.coordinates.size()),
                             std::vector<double>(by_axis_.size())};
    const Index work = n_ * (passes.cost().entry_work + (dimensions_ / 4));
    passes.context().sweep(passes.parts(), passes.rows(), work, [&](int part, Range block) {
      std::vector<double> band(2 * std::min(kBand, block.size()) * n_);
      for (Index i = block.begin; i < block.end; i += kBand) {
        const Range rows{i, std::min(i + kBand, block.end)};
        for (Index r = 0; r < rows.size(); ++r) weigh(passes.read(i + r, part), &band[2 * r * n_]);
        pull_band(rows, band.data(), gradients.x.data(), sums_.of(part));
      }
    });
    std::vector<double> pulls(by_axis_.size());
    sums_.drain(pulls);
    const double factor = plan_->mass * (clouds_->norm == Norm::kSquared ? 2 : 1);
    for (double& slope : gradients.x) slope *= factor;
    for (Index j = 0; j < n_; ++j) {
      for (Index c = 0; c < dimensions_; ++c)
        gradients.y[(j * dimensions_) + c] = -factor * pulls[(c * n_) + j];
    }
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
    if (clouds_->norm != Norm::kEuclidean) return;
    for (Index j = 0; j < n_; ++j) weights[j] /= distances[j] > 0 ? distances[j] : kInfinity;
  }

  void pull_band(Range rows, double* band, double* row_sums, double* column_sums) {
    const Pull pull = pull_for(clouds_->norm, reader_.passes().kernels());
    for (Index j = 0; j < n_; j += kTileWidth) {
      for (Index c = 0; c < dimensions_; ++c) {
        const Index at = (c * n_) + j;
        for (Index i = rows.begin; i < rows.end; ++i) {
          double* weights = band + (2 * (i - rows.begin) * n_) + j;
          row_sums[(i * dimensions_) + c] +=
              pull(weights, weights + n_, clouds_->x[i][c], &by_axis_[at], column_sums + at,
                   std::min(kTileWidth, n_ - j));
        }
      }
    }
  }

  const EntropicPlan* plan_;
  const CloudPair* clouds_;
  PlanReader reader_;
  Index n_;
  Index dimensions_;
  std::vector<double> by_axis_;  // The coordinates of y.
  ColumnSums sums_;
};

}  // namespace

PointGradients point_gradients(const EntropicPlan& plan, const CloudPair& clouds,
                               Context& context) {
  const int copies = 3 + context.parts_for_pass(clouds.x.size(), clouds.y.size());
  require_memory(8.0 * copies * static_cast<double>(clouds.y.coordinates.size()),
                 "the gradient in y for each thread", "use fewer threads");
  return GradientPass(plan, clouds, context).run();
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
  const GibbsRows gibbs(dual, passes.kernels());
  std::vector<double> minima(cost.rows);
  passes.for_each_row(
      [&](const RowPasses::Row& row) { minima[row.index] = -gibbs(row, kLeastExponent).excess; });
  return minima;
}

}  // namespace longgrain::ot::entropic
