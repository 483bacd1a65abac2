#pragma once

#include "longgrain/comm/communicator.hpp"
#include "spmm/survey.hpp"
#include "spmm/tile.hpp"

namespace longgrain::spmm {

// Collective: this rank's tile, cut from the whole of A or gathered from the shards that it spans.
// `traffic` gets what that moved of A.
template <class T>
Tile<T> place_tile(comm::Communicator& communicator, const Operand<T>& a, const Survey& survey,
                   const Schedule& schedule, Reservation reserve, Pulse& pulse,
                   comm::Traffic& traffic);

}  // namespace longgrain::spmm
