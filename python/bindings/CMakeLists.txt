find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
                    base.cpp comm.cpp device.cpp machine.cpp module.cpp ot.cpp ot_arguments.cpp ot_cuda.cpp
                    ot_entropic.cpp ot_labelled.cpp ot_sparse.cpp train.cpp train_model.cpp)
target_sources(_core PRIVATE io.cpp sgd_cut.cpp)
target_sources(_core PRIVATE sgd_linear.cpp)
target_sources(_core PRIVATE io_ratings.cpp sgd_factor.cpp)
target_sources(_core PRIVATE plan.cpp spmm.cpp)
longgrain_configure_target(_core)
target_sources(_core PRIVATE concord.cpp)
target_link_libraries(_core PRIVATE longgrain)
target_compile_definitions(_core PRIVATE LONGGRAIN_VERSION="${PROJECT_VERSION}")
if(LONGGRAIN_WITH_HUB)
  target_sources(_core PRIVATE hub.cpp hub_calls.cpp hub_model.cpp)
  set_property(SOURCE module.cpp APPEND PROPERTY COMPILE_DEFINITIONS LONGGRAIN_WITH_HUB)
endif()
if(LONGGRAIN_WITH_CUDA)
  # PyTorch loads a CUDA runtime too, and neither may call into the other's.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION longgrain)
