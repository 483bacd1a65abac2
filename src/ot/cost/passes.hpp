// Whole passes over a cost source, on all threads.
#pragma once

#include <span>
#include <vector>

#include "ot/cost/cost_source.hpp"

namespace longgrain::ot {

// The c-transforms: u_i = min_j cost_ij - v_j, and v_j = min_i cost_ij - u_i. A node with no
// allowed partner that is present gets +infinity.
std::vector<double> row_transform(const CostSource& cost, std::span<const double> v,
                                  Context& context);
std::vector<double> column_transform(const CostSource& cost, std::span<const double> u,
                                     Context& context);

struct PricingRequest {
  int per_row = 0;
  int per_column = 0;
  double jitter = 0;
  std::uint64_t seed = 0;
  double limit = kLargestCost;        // Only keys under this are wanted.
  std::vector<double> column_limits;  // Replaces `limit` for columns. Tight ones save time.
};

struct Shortlisted {
  Shortlists rows;
  Shortlists columns;
  std::vector<double> row_transform;  // kAbsent for absent rows.
};

// The lowest reduced costs of each row and each column, from one read of C.
Shortlisted shortlist(const CostSource& cost, const Potentials& potentials, PricingRequest request,
                      Context& context);

struct Priced {
  std::vector<Arc> arcs;  // With no costs yet. A pair that both its ends chose appears twice.
  std::vector<double> row_transform;
};

// The same, as one list.
Priced price(const CostSource& cost, const Potentials& potentials, PricingRequest request,
             Context& context);

class ListedPairs {
 public:
  struct Row {
    std::span<const Node> columns;
    std::span<const double> costs;
  };

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Row row(Index i) const {
    const auto& [part, at] = places_[i];
    return {std::span(parts_[part].columns).subspan(at.begin, at.size()),
            std::span(parts_[part].costs).subspan(at.begin, at.size())};
  }

 private:
  friend ListedPairs list_below(const CostSource& cost, std::span<const double> u,
                                std::span<const double> v, Context& context);
  struct Place {
    int part = 0;
    Range at;
  };

  std::vector<PairList> parts_;
  std::vector<Place> places_;
  Index size_ = 0;
};

// Throws OutOfMemory if a solver could not work on that many pairs.
void require_support_memory(Index pairs);

// Every pair with cost_ij - v_j < u_i, from one read of C, if there is memory for them.
ListedPairs list_below(const CostSource& cost, std::span<const double> u, std::span<const double> v,
                       Context& context);

}  // namespace longgrain::ot
