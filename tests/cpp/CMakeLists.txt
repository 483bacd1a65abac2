include(${PROJECT_SOURCE_DIR}/cmake/GoogleTest.cmake)

# The kernels with AVX-512's vector width in baseline instructions, so that any CPU can test that
# width. Unoptimised, so that every inline function they use is there for the symbol check to see.
longgrain_add_kernel_objects(longgrain_kernels_wide wide 64 FLAGS -O0 -Wno-psabi
                             SOURCES ${LONGGRAIN_SIMD_SOURCES})

# These run on threads in longgrain_tests, and under mpiexec in longgrain_mpi_tests.
add_library(longgrain_rank_tests OBJECT comm/communicator_test.cpp spmm/plan_test.cpp train/gossip_test.cpp)
longgrain_configure_tests(longgrain_rank_tests gtest/gtest.h)
target_include_directories(longgrain_rank_tests PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(longgrain_rank_tests PRIVATE concord/concord_test.cpp ot/sharded_test.cpp)
target_link_libraries(longgrain_rank_tests PUBLIC longgrain GTest::gtest)

add_executable(longgrain_tests
  base/monitor_test.cpp
  base/resources_test.cpp
  base/team_test.cpp
  comm/threads_test.cpp
  io/ratings_test.cpp
  io/readers_test.cpp
  machine/bursts_test.cpp
  machine/host_test.cpp
  machine/infer_network_test.cpp
  machine/racks_test.cpp
  ot/assignment_test.cpp
  ot/dense_iterate_test.cpp
  ot/entropic_kernels_test.cpp
  ot/entropic_points_test.cpp
  ot/entropic_test.cpp
  ot/grid_test.cpp
  ot/kernels_test.cpp
  ot/network_simplex_test.cpp
  ot/passes_test.cpp
  ot/path_flow_test.cpp
  ot/points_test.cpp
  ot/regulariser_test.cpp
  ot/rounding_test.cpp
  ot/solve_test.cpp
  ot/sparse_iterate_test.cpp
  ot/sparse_test.cpp
  ot/tiles_test.cpp
  plan/plan_test.cpp
  spmm/local_test.cpp
  sgd/cut_test.cpp
  sgd/factor_kernels_test.cpp
  sgd/factorization_test.cpp
  spmm/traffic_test.cpp
  sgd/engine_test.cpp
  sgd/linear_test.cpp
  train/fused_test.cpp
  train/model_test.cpp
  train/topology_test.cpp
  $<TARGET_OBJECTS:longgrain_kernels_wide>)
longgrain_configure_tests(longgrain_tests gtest/gtest.h)
target_link_libraries(longgrain_tests PRIVATE longgrain longgrain_rank_tests GTest::gtest_main)
set_source_files_properties(io/readers_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS LONGGRAIN_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

include(extract_manual.cmake)
longgrain_extract_manual(${CMAKE_CURRENT_BINARY_DIR}/extracted/manual)
add_executable(longgrain_manual_tests manual_test.cpp)
longgrain_configure_tests(longgrain_manual_tests)
target_compile_definitions(longgrain_manual_tests PRIVATE $<$<BOOL:${LONGGRAIN_WITH_HUB}>:LONGGRAIN_WITH_HUB>)
target_include_directories(longgrain_manual_tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/extracted)
target_link_libraries(longgrain_manual_tests PRIVATE longgrain GTest::gtest_main)

include(GoogleTest)
gtest_discover_tests(longgrain_manual_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT LONGGRAIN_INTERFACE=127.0.0.1)
gtest_discover_tests(longgrain_tests DISCOVERY_MODE PRE_TEST)
if(LONGGRAIN_WITH_HUB)
  add_subdirectory(hub)
endif()

foreach(isa IN LISTS LONGGRAIN_ISAS ITEMS wide)
  add_test(NAME KernelSymbols.${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa}
                   "-DOBJECTS=$<TARGET_OBJECTS:longgrain_kernels_${isa}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_kernel_symbols.cmake)
endforeach()

if(LONGGRAIN_MPI)
  include(comm/mpi_tests.cmake)
endif()

add_test(NAME Package.IsFoundByAnotherProject
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DPROJECT=${PROJECT_SOURCE_DIR}/examples/cpp
                 -DCXX=${CMAKE_CXX_COMPILER} -DMPI=${LONGGRAIN_MPI} -DMPICXX=${MPI_CXX_COMPILER}
                 -DMPIEXEC=${MPIEXEC_EXECUTABLE} -DHUB=${LONGGRAIN_WITH_HUB}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_package.cmake)
set_tests_properties(Package.IsFoundByAnotherProject PROPERTIES ENVIRONMENT "${mpi_environment}")

# Only so that the linter sees how to compile them.
foreach(name gossip main own_regulariser own_terms)
  add_executable(longgrain_example_${name} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/${name}.cpp)
  longgrain_configure_target(longgrain_example_${name})
  target_link_libraries(longgrain_example_${name} PRIVATE longgrain)
endforeach()
add_library(longgrain_fuzz_harness OBJECT EXCLUDE_FROM_ALL io/fuzz.cpp)
longgrain_configure_target(longgrain_fuzz_harness)
target_include_directories(longgrain_fuzz_harness PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
