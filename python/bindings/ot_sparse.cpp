#include "ot_arguments.hpp"

namespace longgrain::bindings {

void bind_ot_sparse(nb::module_& /*module*/) {}

}  // namespace longgrain::bindings
