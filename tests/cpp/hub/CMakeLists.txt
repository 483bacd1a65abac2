# Apart from longgrain_tests, because ThreadSanitizer runs all of these.
add_executable(longgrain_hub_tests
  arithmetic_test.cpp
  block_test.cpp
  layout_test.cpp
  survey_test.cpp)
longgrain_configure_target(longgrain_hub_tests)
target_include_directories(longgrain_hub_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
target_link_libraries(longgrain_hub_tests PRIVATE longgrain GTest::gtest_main)
gtest_discover_tests(longgrain_hub_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
