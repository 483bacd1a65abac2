// The allowed pairs form one rectangle for each label of the columns. Each is a plain problem on
// points, with a source of its own. A column lies in one of them, and a row in up to two.
#include "ot/labelled/labelled_cost.hpp"

#include <algorithm>
#include <utility>

#include "base/scramble.hpp"
#include "ot/points/distance.hpp"
#include "ot/points/distinct_points.hpp"
#include "ot/points/renumbering.hpp"
#include "ot/problem.hpp"

namespace longgrain::ot {
namespace {

// An empty span stays empty.
template <class T>
std::span<T> part_of(std::span<T> values, Range range) {
  return values.empty() ? values : values.subspan(range.begin, range.size());
}

std::vector<double> copy_of(std::span<const double> values, Range range) {
  return {values.begin() + range.begin, values.begin() + range.end};
}

Cloud points_in(const Cloud& cloud, Range range) {
  const Index width = cloud.dimensions;
  return {width, copy_of(cloud.coordinates, {range.begin * width, range.end * width})};
}

// No group mixes classes, so the coarse problem has a plan if the fine one does.
Groups runs_within_classes(std::span<const std::int64_t> labels, std::span<const double> masses,
                           Index count) {
  const Index size = std::max<Index>(1, (count_with_mass(masses) + (count / 2)) / count);
  Groups groups;
  for (Range own; own.end < std::ssize(labels);) {
    own = class_at(labels, own.end);
    const std::vector<Node> nodes = nodes_with_mass(part_of(masses, own));
    for (Index first = 0; first < std::ssize(nodes); first += size) {
      const Index last = std::min(first + size, std::ssize(nodes));
      double mass = 0;
      for (Index at = first; at < last; ++at) mass += masses[own.begin + nodes[at]];
      groups.representatives.push_back(static_cast<Node>(own.begin + nodes[(first + last) / 2]));
      groups.masses.push_back(mass);
    }
  }
  return groups;
}

struct Rectangle {
  Range rows;
  Range columns;
  std::unique_ptr<CostSource> cost;

  // The rows of `block` that lie here, in the numbers of `cost`.
  [[nodiscard]] Range share_of(Range block) const {
    return {std::clamp(block.begin, rows.begin, rows.end) - rows.begin,
            std::clamp(block.end, rows.begin, rows.end) - rows.begin};
  }

  // Prices into shortlists in the numbers of `cost`, and offers what they then hold to the job's.
  void price(Range share, const PricingJob& job) const {
    const Potentials own{copy_of(job.potentials->u, rows), copy_of(job.potentials->v, columns)};
    std::vector<double> limits(rows.size(), -kInfinity);  // Other threads move those of other rows.
    std::copy_n(&job.rows->limits()[rows.begin + share.begin], share.size(), &limits[share.begin]);
    Shortlists by_row(std::move(limits), job.rows->capacity());
    Shortlists by_column(copy_of(job.columns->limits(), columns), job.columns->capacity());
    std::vector<double> transform(rows.size(), kAbsent);
    cost->price(share, {&own, job.jitter, job.seed, &by_row, &by_column, transform});
    for (Index i = share.begin; i < share.end; ++i) {
      job.transform[rows.begin + i] = std::min(job.transform[rows.begin + i], transform[i]);
    }

    const auto offer = [&](Arc arc, Shortlists& lists, Node Arc::* node, Node Arc::* partner) {
      cost->gather({&arc, 1});
      arc.row += static_cast<Node>(rows.begin);
      arc.column += static_cast<Node>(columns.begin);
      const double noise = scrambled_fraction(scramble(job.seed + arc.row) + arc.column);
      const double key = arc.reduced_cost(*job.potentials) - (job.jitter * noise);
      if (key < lists.limits()[arc.*node]) lists.offer(arc.*node, arc.*partner, key);
    };
    by_row.for_each([&](Node i, Node j) { offer({i, j}, *job.rows, &Arc::row, &Arc::column); });
    by_column.for_each(
        [&](Node j, Node i) { offer({i, j}, *job.columns, &Arc::column, &Arc::row); });
  }
};

class LabelledCost final : public CostSource {
 public:
  LabelledCost(CloudPair clouds, Labels labels, Context& context)
      : clouds_(std::move(clouds)),
        labels_(std::move(labels)),
        offsets_(clouds_.x.size()),
        rectangle_of_(clouds_.y.size(), kNone) {
    for (Range own; own.end < clouds_.y.size();) {
      context.monitor.poll();
      own = class_at(labels_.columns, own.end);
      const Range open = rows_open_to(labels_.columns[own.begin]);
      if (open.size() == 0) continue;
      std::ranges::fill(part_of<Index>(rectangle_of_, own), std::ssize(rectangles_));
      CloudPair pair{points_in(clouds_.x, open), points_in(clouds_.y, own), clouds_.norm};
      rectangles_.push_back({open, own, make_point_cost(std::move(pair), context)});
    }
  }

  [[nodiscard]] Index rows() const override { return clouds_.x.size(); }
  [[nodiscard]] Index columns() const override { return clouds_.y.size(); }
  [[nodiscard]] std::span<const double> row_offsets() const override { return offsets_; }
  [[nodiscard]] bool may_settle() const override {
    return std::ranges::any_of(rectangles_,
                               [](const Rectangle& own) { return own.cost->may_settle(); });
  }

  void prepare(const Pass& pass, Context& context) const override {
    for (const auto& [rows, columns, cost] : rectangles_) {
      cost->prepare({pass.kind, part_of(pass.u, rows), part_of(pass.v, columns)}, context);
    }
  }

  void price(Range block, const PricingJob& job) const override {
    for (Index i = block.begin; i < block.end; ++i) {
      if (job.potentials->u[i] != kAbsent) job.transform[i] = kInfinity;
    }
    for_each_share(block, [&](const Rectangle& within, Range share) {
      if (within.columns.begin == 0 && within.rows.begin == 0) {  // It shares the job's numbers.
        within.cost->price(share, job);
      } else {
        within.price(share, job);
      }
    });
  }

  void list_below(Index row, double u, std::span<const double> v, PairList& pairs) const override {
    for_each_share({row, row + 1}, [&](const Rectangle& within, Range share) {
      const std::size_t before = pairs.columns.size();
      within.cost->list_below(share.begin, u, part_of(v, within.columns), pairs);
      for (Node& column : std::span(pairs.columns).subspan(before)) {
        column += static_cast<Node>(within.columns.begin);
      }
    });
  }

  void gather(std::span<Arc> arcs) const override {
    for (Arc& arc : arcs) {
      const Index number = rectangle_of_[arc.column];
      const bool allowed =
          number != kNone && rectangles_[number].share_of({arc.row, arc.row + 1}).size() > 0;
      arc.cost = allowed ? distance(clouds_.norm, clouds_.x[arc.row], clouds_.y[arc.column].data())
                         : kInfinity;
    }
  }

  void transform_rows(Range block, std::span<const double> v, std::span<double> u) const override {
    std::ranges::fill(part_of(u, block), kInfinity);
    for_each_share(block, [&](const Rectangle& within, Range share) {
      const std::span<double> own = part_of(u, within.rows);
      const std::vector<double> before = copy_of(own, share);
      within.cost->transform_rows(share, part_of(v, within.columns), own);
      for (Index i = share.begin; i < share.end; ++i) {
        own[i] = std::min(own[i], before[i - share.begin]);
      }
    });
  }

  void transform_columns(Range block, std::span<const double> u,
                         std::span<double> v) const override {
    for_each_share(block, [&](const Rectangle& within, Range share) {
      within.cost->transform_columns(share, part_of(u, within.rows), part_of(v, within.columns));
    });
  }

  [[nodiscard]] CoarseProblem coarsen(std::span<const double> a, std::span<const double> b,
                                      Index rows, Index columns, Context& context) const override {
    CoarseProblem coarse{.rows = runs_within_classes(labels_.rows, a, rows),
                         .columns = runs_within_classes(labels_.columns, b, columns)};
    const std::vector<Node>& x = coarse.rows.representatives;
    const std::vector<Node>& y = coarse.columns.representatives;
    // Classes of a point or two cannot shrink.
    if (2 * std::ssize(x) * std::ssize(y) > count_with_mass(a) * count_with_mass(b)) return {};
    coarse.cost =
        make_labelled_cost({clouds_.x.subset(x), clouds_.y.subset(y), clouds_.norm},
                           {in_order<std::int64_t>(labels_.rows, x),
                            in_order<std::int64_t>(labels_.columns, y), labels_.open_classes},
                           context);
    return coarse;
  }

 private:
  static constexpr Index kNone = -1;

  [[nodiscard]] Range rows_open_to(std::int64_t label) const {
    const auto start_of = [&](std::int64_t of) -> Index {
      return std::ranges::lower_bound(labels_.rows, of) - labels_.rows.begin();
    };
    return {start_of(label),
            start_of(label == Labels::kUnknown ? labels_.open_classes : label + 1)};
  }

  // By rising column.
  template <class Visit>
  void for_each_share(Range block, const Visit& visit) const {
    for (const Rectangle& rectangle : rectangles_) {
      if (const Range share = rectangle.share_of(block); share.size() > 0) visit(rectangle, share);
    }
  }

  CloudPair clouds_;
  Labels labels_;
  std::vector<double> offsets_;      // All zero.
  std::vector<Index> rectangle_of_;  // For each column.
  std::vector<Rectangle> rectangles_;
};

}  // namespace

Range class_at(std::span<const std::int64_t> sorted_labels, Index first) {
  return {first,
          std::ranges::upper_bound(sorted_labels, sorted_labels[first]) - sorted_labels.begin()};
}

std::unique_ptr<CostSource> make_labelled_cost(CloudPair clouds, Labels labels, Context& context) {
  return std::make_unique<LabelledCost>(std::move(clouds), std::move(labels), context);
}

}  // namespace longgrain::ot
