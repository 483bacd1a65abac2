#include "bindings.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  module.attr("__version__") = LONGGRAIN_VERSION;
  longgrain::bindings::bind_base(module);
  longgrain::bindings::bind_comm(module);
  longgrain::bindings::bind_concord(module);
  longgrain::bindings::bind_device(module);
  longgrain::bindings::bind_io(module);
  longgrain::bindings::bind_io_ratings(module);
  longgrain::bindings::bind_machine(module);
  longgrain::bindings::bind_ot(module);
  longgrain::bindings::bind_ot_cuda(module);
  longgrain::bindings::bind_ot_entropic(module);
  longgrain::bindings::bind_ot_labelled(module);
  longgrain::bindings::bind_ot_sparse(module);
  longgrain::bindings::bind_plan(module);
  longgrain::bindings::bind_sgd_linear(module);
  longgrain::bindings::bind_sgd_cut(module);
  longgrain::bindings::bind_sgd_factor(module);
  longgrain::bindings::bind_spmm(module);
  longgrain::bindings::bind_train(module);
  longgrain::bindings::bind_train_model(module);
#ifdef LONGGRAIN_WITH_HUB
  longgrain::bindings::bind_hub(module);
  longgrain::bindings::bind_hub_model(module);
#endif
}
