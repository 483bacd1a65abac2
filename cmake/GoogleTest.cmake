# Provides GTest::gtest_main. GoogleTest is not on PyPI, so this tries the system's copy, then
# Debian's source package (unpacked here, without root), then the upstream archive.
find_package(GTest CONFIG QUIET)
if(GTest_FOUND)
  return()
endif()

include(FetchContent)
set(INSTALL_GTEST OFF)
set(BUILD_GMOCK OFF)
set(unpacked ${PROJECT_BINARY_DIR}/googletest-package)
if(NOT EXISTS ${unpacked}/usr/src/googletest)
  file(MAKE_DIRECTORY ${unpacked})
  execute_process(COMMAND sh -c "apt-get download googletest && dpkg-deb -x googletest_*.deb ."
                  WORKING_DIRECTORY ${unpacked} OUTPUT_QUIET ERROR_QUIET)
endif()
if(EXISTS ${unpacked}/usr/src/googletest)
  FetchContent_Declare(googletest SOURCE_DIR ${unpacked}/usr/src/googletest)
else()
  FetchContent_Declare(googletest
    URL https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz
    URL_HASH SHA256=8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7)
endif()
FetchContent_MakeAvailable(googletest)
