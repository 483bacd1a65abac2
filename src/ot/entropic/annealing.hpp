#pragma once

#include "ot/entropic/certificate.hpp"

namespace longgrain::ot::entropic {

// Solves for `dual.eps` by way of larger ones, until the relative gap and the marginal error are
// both within `tol` or the budget ends. A `warm` dual is first tried as it is. Of the summary, it
// sets the status and the method.
Result anneal(Dual dual, bool warm, const Survey& survey, double tol,
              std::optional<double> time_limit, RowPasses& passes);

}  // namespace longgrain::ot::entropic
