// What the forms of the Gibbs kernel have in common.
#pragma once

#include <cmath>
#include <vector>

#include "ot/entropic/gibbs_kernel.hpp"

namespace longgrain::ot::entropic {

// What turns a row of C into a row of K.
struct Absorption {
  const Dual* dual;
  GibbsRows gibbs;
  std::vector<double> inverse_unit;
  double log_least_unit;

  // Under this exponent no entry of a row can reach `floor`.
  [[nodiscard]] double cutoff(double floor) const { return std::log(floor) + log_least_unit; }
};

class KernelStore::Form : public GibbsKernel {
 public:
  // Each part stores its rows in order. Returns the row's excess.
  virtual double store(const RowPasses::Row& row, const Absorption& from) = 0;
};

}  // namespace longgrain::ot::entropic
