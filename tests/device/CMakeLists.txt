# These run on the emulator and on a GPU alike.
add_library(device_test_cases OBJECT
  harness.cpp
  stream_test.cpp)
longgrain_configure_target(device_test_cases)

add_executable(device_tests_gpu on_gpu.cpp)
longgrain_configure_target(device_tests_gpu)
target_link_libraries(device_tests_gpu PRIVATE device_test_cases longgrain)

if(NOT TARGET longgrain_emulator)
  return()
endif()

# These need the emulator's controls.
add_executable(device_tests
  emulator_test.cpp
  on_emulator.cpp)
longgrain_configure_target(device_tests)
longgrain_emulate(emulator_test.cpp)
target_link_libraries(device_tests PRIVATE device_test_cases longgrain longgrain_emulator)

foreach(seed 1 2 3)
  add_test(NAME Device.Seed${seed} COMMAND device_tests)
  set_tests_properties(Device.Seed${seed} PROPERTIES ENVIRONMENT LONGGRAIN_EMULATOR_SEED=${seed})
endforeach()
