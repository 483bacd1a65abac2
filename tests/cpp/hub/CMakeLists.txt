# Apart from longgrain_tests, because ThreadSanitizer runs all of these.
add_executable(longgrain_hub_tests
  arithmetic_test.cpp
  block_test.cpp
  checkpoint_test.cpp
  client_test.cpp
  connection_test.cpp
  footprint_test.cpp
  handshake_test.cpp
  layout_test.cpp
  loss_test.cpp
  membership_test.cpp
  model_test.cpp
  parsers_test.cpp
  placement_test.cpp
  store_test.cpp
  survey_test.cpp)
longgrain_configure_tests(longgrain_hub_tests gtest/gtest.h)
target_compile_definitions(longgrain_hub_tests PRIVATE LONGGRAIN_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(longgrain_hub_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
target_link_libraries(longgrain_hub_tests PRIVATE longgrain GTest::gtest_main)
gtest_discover_tests(longgrain_hub_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

# Only so that the linter sees how to compile them.
add_library(longgrain_hub_others OBJECT EXCLUDE_FROM_ALL fuzz.cpp ${PROJECT_SOURCE_DIR}/examples/cpp/hub.cpp)
longgrain_configure_target(longgrain_hub_others)
target_include_directories(longgrain_hub_others PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
