# These run on the emulator and on a GPU alike.
add_library(device_test_cases OBJECT
  harness.cpp
  matching_test.cpp
  passes_test.cpp
  points_test.cpp
  solve_test.cpp
  steps_test.cpp
  stream_test.cpp)
longgrain_configure_tests(device_test_cases)

add_executable(device_tests_gpu on_gpu.cpp)
longgrain_configure_target(device_tests_gpu)
target_link_libraries(device_tests_gpu PRIVATE device_test_cases longgrain)

if(NOT TARGET longgrain_emulator)
  return()
endif()

# These need the emulator's controls.
add_executable(device_tests
  ../emulator/emulator_test.cpp
  on_emulator.cpp
  resources_test.cpp)
longgrain_configure_target(device_tests)
longgrain_emulate(../emulator/emulator_test.cpp)
target_link_libraries(device_tests PRIVATE device_test_cases longgrain longgrain_emulator)

function(longgrain_add_device_test name seed)
  add_test(NAME Device.${name} COMMAND device_tests ${ARGN})
  set_tests_properties(Device.${name} PROPERTIES ENVIRONMENT LONGGRAIN_EMULATOR_SEED=${seed})
endfunction()

function(longgrain_expect_report name report)
  longgrain_add_device_test(${name} 0 ${name})
  set_tests_properties(Device.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${report}")
endfunction()

if(LONGGRAIN_SANITIZE MATCHES "address")
  longgrain_add_device_test(Overruns 3)
  longgrain_expect_report(fatal_global_overrun "AddressSanitizer: heap-buffer-overflow")
  longgrain_expect_report(fatal_shared_overrun "AddressSanitizer: global-buffer-overflow.*staged")
elseif(LONGGRAIN_SANITIZE MATCHES "thread")
  # It is slow, so these are a few small tests that between them reach every barrier.
  longgrain_add_device_test(Races 4 emulator_ listings_ pricing_ coarse_ readings_ steps_on_a_
                            a_matrix_is_read_ matching_ends_ matching_pairs_ points_have_)
  longgrain_expect_report(fatal_removed_barrier "ThreadSanitizer: data race.*staged")
  longgrain_expect_report(fatal_removed_syncwarp "ThreadSanitizer: data race.*read_neighbour")
else()
  foreach(seed 1 2)
    longgrain_add_device_test(Seed${seed} ${seed})
  endforeach()
endif()
