# Decides whether to build the parameter hub, which it says in LONGGRAIN_WITH_HUB. The hub needs the
# headers of Boost 1.88 or later (Asio and Hash2): PyPI's libboost-headers, or else the system's.

set(LONGGRAIN_HUB AUTO CACHE STRING "Build the parameter hub: AUTO, ON or OFF")
set_property(CACHE LONGGRAIN_HUB PROPERTY STRINGS AUTO ON OFF)
set(LONGGRAIN_BOOST_HEADERS "" CACHE PATH "The folder that holds boost/asio.hpp; if empty, it is sought")
set(LONGGRAIN_WITH_HUB OFF)

# Not find_package(Boost): the emulator may take Boost.Context from an older Boost. Nothing is
# cached, because pip's build environments do not last.
function(longgrain_find_boost_headers result)
  set(folders ${LONGGRAIN_BOOST_HEADERS})
  if(NOT folders)
    set(python ${Python_EXECUTABLE})
    if(NOT python)
      set(python python3)
    endif()
    execute_process(COMMAND ${python} -c "import libboost_headers as p; print(p.__path__[0] + '/include')"
                    OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    file(TO_CMAKE_PATH "$ENV{CMAKE_PREFIX_PATH}" from_environment)
    foreach(prefix IN LISTS BOOST_ROOT Boost_ROOT CMAKE_PREFIX_PATH from_environment CMAKE_SYSTEM_PREFIX_PATH)
      list(APPEND folders ${prefix}/include)
    endforeach()
  endif()
  foreach(folder IN LISTS folders)
    if(EXISTS ${folder}/boost/asio.hpp AND EXISTS ${folder}/boost/hash2/hmac.hpp)  # New in 1.88.
      set(${result} ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${result} "" PARENT_SCOPE)
endfunction()

# Lets these sources of the library, and no others, see Boost.
function(longgrain_use_boost)
  if(NOT LONGGRAIN_BOOST_FOUND_AT IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY longgrain APPEND PROPERTY COMPILE_OPTIONS
                 -isystem${LONGGRAIN_BOOST_FOUND_AT})
  endif()
endfunction()

if(LONGGRAIN_HUB)
  longgrain_find_boost_headers(LONGGRAIN_BOOST_FOUND_AT)
  set(obstacle "the headers of Boost 1.88 or later were not found (pip install libboost-headers)")
  if(LONGGRAIN_BOOST_FOUND_AT)
    set(LONGGRAIN_WITH_HUB ON)
    message(STATUS "longgrain: building the parameter hub with ${LONGGRAIN_BOOST_FOUND_AT}/boost")
  elseif(LONGGRAIN_HUB STREQUAL "AUTO")
    message(STATUS "longgrain: building without the parameter hub, as ${obstacle}")
  else()
    message(FATAL_ERROR "LONGGRAIN_HUB is ${LONGGRAIN_HUB}, but ${obstacle}")
  endif()
endif()
