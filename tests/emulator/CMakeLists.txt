include(${PROJECT_SOURCE_DIR}/cmake/BoostContext.cmake)

# Lets these C++ files hold kernels.
function(longgrain_emulate)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -Wno-unknown-pragmas -fno-strict-aliasing
               -include ${PROJECT_SOURCE_DIR}/tests/emulator/cuda.hpp)
endfunction()

add_library(longgrain_emulator STATIC backend.cpp fiber.cpp memory.cpp queue.cpp threads.cpp)
longgrain_configure_target(longgrain_emulator)
target_include_directories(longgrain_emulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(longgrain_emulator PRIVATE Boost::context Threads::Threads)
longgrain_emulate(backend.cpp)

# The scheduler tells the sanitizers what it does, and is not itself watched.
set_source_files_properties(fiber.cpp threads.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
if(LONGGRAIN_SANITIZE MATCHES "address")
  target_compile_definitions(longgrain_emulator PUBLIC LONGGRAIN_FINDS_OVERRUNS)
elseif(LONGGRAIN_SANITIZE MATCHES "thread")
  target_compile_definitions(longgrain_emulator PUBLIC LONGGRAIN_FINDS_RACES)
endif()

add_library(longgrain_emulator_library MODULE library.cpp)
longgrain_configure_target(longgrain_emulator_library)
target_link_libraries(longgrain_emulator_library PRIVATE longgrain_emulator)
set_target_properties(longgrain_emulator_library PROPERTIES OUTPUT_NAME longgrain_emulator)

# So that the GPU's benchmarks can be tried without one.
add_executable(emulated_dense_step ${PROJECT_SOURCE_DIR}/benchmarks/gpu_dense_step.cpp)
longgrain_configure_target(emulated_dense_step)
target_compile_definitions(emulated_dense_step PRIVATE LONGGRAIN_EMULATED)
target_link_libraries(emulated_dense_step PRIVATE longgrain longgrain_emulator)
