# Provides Boost::context, for the emulator. Boost is not on PyPI, so this tries the system's copy,
# then Debian's or Ubuntu's packages (unpacked here, without root).
find_package(Boost CONFIG QUIET COMPONENTS context)
if(Boost_FOUND AND TARGET Boost::context)
  return()
endif()

set(unpacked ${PROJECT_BINARY_DIR}/boost-package)
if(NOT EXISTS ${unpacked}/ready)
  file(MAKE_DIRECTORY ${unpacked})
  execute_process(COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/unpack_boost_context.sh
                  WORKING_DIRECTORY ${unpacked} OUTPUT_VARIABLE output ERROR_VARIABLE output)
endif()
if(NOT EXISTS ${unpacked}/ready)
  message(FATAL_ERROR "The tests need Boost.Context (libboost-context-dev, boost-devel or boost). It is "
                      "not installed, and could not be fetched:\n${output}")
endif()
file(GLOB archive ${unpacked}/usr/lib/*/libboost_context.a)
add_library(Boost::context STATIC IMPORTED GLOBAL)
set_target_properties(Boost::context PROPERTIES IMPORTED_LOCATION ${archive}
                                                INTERFACE_INCLUDE_DIRECTORIES ${unpacked}/usr/include)
