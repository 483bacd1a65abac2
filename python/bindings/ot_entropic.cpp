#include "bindings.hpp"
#include "longgrain/ot/entropic_plan.hpp"

namespace longgrain::bindings {

void bind_ot_entropic(nb::module_& module) { nb::class_<ot::EntropicPlan>(module, "EntropicPlan"); }

}  // namespace longgrain::bindings
