#pragma once

#include "sgd/cut/pieces.hpp"

namespace longgrain::sgd::cut {

// Branch and bound over the relaxation. It improves `chosen` and raises the piece's bound until the
// two are within `tol` of each other, or `steps` of the relaxation or a limit are used up.
void branch_and_bound(Piece& piece, Labels& chosen, double tol, Index steps, Monitor& monitor);

}  // namespace longgrain::sgd::cut
