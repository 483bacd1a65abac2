#include "ot/tiles/tiled_cost.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ot/cost/dense_sketch.hpp"
#include "ot/points/distance.hpp"
#include "ot/problem.hpp"
#include "ot/tiles/centring.hpp"
#include "ot/tiles/lister.hpp"
#include "ot/tiles/search.hpp"

namespace longgrain::ot {
namespace {

// Clusters the points by their distances to a few of the other cloud's, as a matrix's rows are.
Groups group_points(const Cloud& cloud, std::span<const double> masses, Index count,
                    const Cloud& other, std::span<const double> other_masses, Norm norm, Isa isa) {
  const std::vector<Node> landmarks = sample_with_mass(other_masses, kSketchSize);
  const Index width = std::ssize(landmarks);
  tiles::Panels panels(norm, isa);
  panels.assign(other, landmarks);
  std::vector<const double*> points(cloud.size());
  for (Index point = 0; point < cloud.size(); ++point) points[point] = cloud[point].data();
  std::vector<double> costs(cloud.size() * width);
  panels.distances(points, {0, width}, costs.data(), width);
  const MatrixView<double> matrix = row_major(costs.data(), cloud.size(), width);
  return cluster(sketch_rows(matrix, masses, std::vector<double>(width, 1)), count);
}

// The rows search the columns, and the columns the rows. A block of rows stands for those rows and
// for the same share of the columns.
class TiledCost final : public CostSource {
 public:
  TiledCost(CloudPair clouds, Context& context)
      : norm_(clouds.norm),
        offsets_(clouds.x.size()),
        sides_(sides_of(std::move(clouds), context)),
        from_rows_({&sides_.x, &sides_.y, norm_, context.isa, current_blas()}, watch_),
        from_columns_({&sides_.y, &sides_.x, norm_, context.isa, current_blas()}, watch_) {}

  [[nodiscard]] Index rows() const override { return sides_.x.cloud.size(); }
  [[nodiscard]] Index columns() const override { return sides_.y.cloud.size(); }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }

  void prepare(const Pass& pass, Context& context) const override {
    watch_.begin(context.monitor);
    if (pass.rows_search()) from_rows_.admit(pass.v, from_columns_, context);
    if (pass.columns_search()) from_columns_.admit(pass.u, from_rows_, context);
    if (pass.rows_search()) from_rows_.follow(pass.v);
    if (pass.columns_search()) from_columns_.follow(pass.u);
    if (pass.kind == Pass::kListing) lister_.prepare(context);
  }

  void price(Range block, const PricingJob& job) const override {
    const Potentials& potentials = *job.potentials;
    std::vector<Node> nodes = nodes_in(block);
    std::erase_if(nodes, [&](Node i) { return potentials.u[i] == kAbsent; });
    for (const Node i : nodes) job.transform[i] = kInfinity;
    search(from_rows_, nodes,
           {job.transform, job.rows, potentials.u, job.jitter, scramble(job.seed)});

    nodes = nodes_in(columns_for(block));
    std::erase_if(nodes, [&](Node j) {
      return potentials.v[j] == kAbsent || job.columns->limits()[j] == -kInfinity;
    });
    search(from_columns_, nodes, {{}, job.columns, potentials.v, job.jitter, scramble(~job.seed)});
  }

  void list_below(Index row, double u, std::span<const double> /*v*/,
                  PairList& pairs) const override {
    lister_.list(static_cast<Node>(row), u, pairs);
  }

  void gather(std::span<Arc> arcs) const override {
    for (std::size_t at = 0; at < arcs.size(); ++at) {
      tiles::prefetch(sides_.x.cloud[arcs[std::min(at + 1, arcs.size() - 1)].row]);
      Arc& arc = arcs[at];
      arc.cost = distance(norm_, sides_.x.cloud[arc.row], sides_.y.cloud[arc.column].data());
    }
  }

  void transform_rows(Range block, std::span<const double> /*v*/,
                      std::span<double> u) const override {
    std::ranges::fill(u.subspan(block.begin, block.size()), kInfinity);
    search(from_rows_, nodes_in(block), {.lowest = u});
  }

  void transform_columns(Range block, std::span<const double> /*u*/,
                         std::span<double> v) const override {
    search(from_columns_, nodes_in(columns_for(block)), {.lowest = v});
  }

  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override {
    const Cloud& x = sides_.x.cloud;
    const Cloud& y = sides_.y.cloud;
    CoarseProblem coarse;
    context.for_both_sides(
        x.size(), y.size(),
        [&] { coarse.rows = group_points(x, a, rows, y, b, norm_, context.isa); },
        [&] { coarse.columns = group_points(y, b, columns, x, a, norm_, context.isa); });
    coarse.cost = make_tiled_cost(
        {x.subset(coarse.rows.representatives), y.subset(coarse.columns.representatives), norm_},
        context);
    return coarse;
  }

 private:
  struct Sides {
    tiles::Side x;
    tiles::Side y;
  };

  static Sides sides_of(CloudPair clouds, Context& context) {
    Sides sides;
    if (tiles::suits_products(clouds, current_blas())) {
      std::tie(sides.x.screen, sides.y.screen) = tiles::make_screens(clouds, context);
    }
    sides.x.cloud = std::move(clouds.x);
    sides.y.cloud = std::move(clouds.y);
    return sides;
  }

  Norm norm_;
  std::vector<double> offsets_;  // All zero.
  Sides sides_;
  mutable tiles::Watch watch_;  // These four follow the passes, and never change an answer.
  mutable tiles::Field from_rows_;
  mutable tiles::Field from_columns_;
  mutable tiles::Lister lister_{from_rows_};
};

}  // namespace

// A tree's work for a point grows about twofold with each dimension, and slowly with the number of
// points. That of tiles grows with the number. Plain distance has the weakest bounds in a tree.
bool needs_tiles(const CloudPair& clouds) {
  Index fewest = clouds.norm == Norm::kEuclidean ? 4 : 5;
  for (Index size = std::min(clouds.x.size(), clouds.y.size()); size > 65'536; size /= 3) ++fewest;
  return clouds.x.dimensions >= fewest;
}

std::unique_ptr<CostSource> make_tiled_cost(CloudPair clouds, Context& context) {
  constexpr double kBytesPerCoordinate = 16;  // Panels, and two copies in float32.
  const auto bytes = [](const Cloud& queries, const Cloud& targets) {
    return static_cast<double>(queries.size()) *
           (tiles::Recollection::bytes_per_query(targets.size(), targets.dimensions) +
            (kBytesPerCoordinate * static_cast<double>(queries.dimensions)));
  };
  require_memory(bytes(clouds.x, clouds.y) + bytes(clouds.y, clouds.x), "the search for pairs",
                 "use fewer points or coordinates");
  return std::make_unique<TiledCost>(std::move(clouds), context);
}

}  // namespace longgrain::ot
